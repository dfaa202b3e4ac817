"""The two papers' experiments, our results beside the published ones, and which claims held."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd

from dro.evaluation.narrative import format_margin, join_names
from dro.evaluation.significance import Outcome, compute_difference
from dro.experiment import Experiment, preset
from dro.objectives.catalogue import OBJECTIVES
from dro.runs.views.comparisons import compare_single_seeds
from dro.runs.views.learning import by_hop
from dro.runs.views.results import Results
from dro.runs.views.sweeps import sweep_table

ALPHAS = [step / 20 for step in range(1, 21)]
BENCHMARKS = {
    "DG-15": "dg15",
    "DG-60": "dg60",
    "TPT-48 north to south": "tpt48-north-south",
    "TPT-48 east to west": "tpt48-east-west",
}
GRAPH_TABLES = {
    1: [("DG-15", "full"), ("DG-60", "full")],
    2: [("TPT-48 north to south", "full")],
    3: [(name, scope) for name in BENCHMARKS if name != "DG-60" for scope in ("full", "partial")],
}
SCALE_NOTE = "The paper does not give TPT-48's scale. Ours is inferred, so the two MSEs may not be comparable."
_COLUMNS = {name: OBJECTIVES[name].label for name in ("erm", "balanced", "irm", "rex", "sd", "group_dro")} | {
    "partial": "Graph, partial",
    "graph_dro": "Graph, full",
}
GraphRuns = dict[tuple[str, str], Results]
"""By benchmark and scope."""


@cache
def published() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


def diagnosis_experiment(recipe: str) -> Experiment:
    """The 405 models behind Figure 1 and Table 1."""
    return preset("ddxplus-age").experiment.changed(training={"alpha": ALPHAS, "recipe": recipe, "references": False})


def graph_experiment(benchmark: str, scope: str, recipe: str) -> Experiment:
    """As published: TPT-48's windows are not centred."""
    training = {"recipe": recipe, "references": False} | ({"objectives": ["graph_dro"]} if scope == "partial" else {})
    experiment = preset(BENCHMARKS[benchmark]).experiment
    return experiment.changed(data={"centre": False}, groups={"scope": scope}, training=training)


def diagnosis_table(results: Results | None) -> pd.DataFrame:
    """Table 1. An oracle's run takes each method's best alpha on the test rows, as the paper does."""
    figures = published()["diagnosis"]
    table = pd.DataFrame(
        {"Published": {name: f"{mean:.2f} ± {spread:.2f}" for name, (mean, spread) in figures.items()}}
    )
    if results:
        oracle = results.run.record.oracle
        best = (
            sweep_table(results, single_seeds=True)
            .sort_values("overall" if oracle else "chosen")
            .groupby("name")
            .tail(1)
            .set_index("name")
        )
        ours = {name: f"{100 * row.overall:.2f} ± {100 * row.overall_spread:.2f}" for name, row in best.iterrows()}
        table["Ours, oracle" if oracle else "Ours"], table["Our alpha"] = pd.Series(ours), best["alpha"]
    return table.rename(index=lambda name: OBJECTIVES[name].label).rename_axis("Accuracy, %")


def diagnosis_claims(results: Results) -> pd.DataFrame:
    """Each of the paper's claims, whether it held, and what we found. "Beats" means measurably, in accuracy."""
    overall, curves = (
        compare_single_seeds(results).overall,
        sweep_table(results, single_seeds=True).pivot_table("overall", "alpha", "name") * 100,
    )

    def beats(name: str, other: str) -> bool:
        return compute_difference(overall[name], overall[other], comparison_count=4).outcome == Outcome.BETTER

    winners = [OBJECTIVES[name].label for name in overall if name != "erm" and beats(name, "erm")]
    doro = [OBJECTIVES[f"{name}_doro"].label for name in ("cvar", "chi2") if beats(f"{name}_doro", name)]
    middle = curves.loc[0.4:0.75, ["cvar_doro", "chi2_doro"]]
    swing, peak = float((middle.max() - middle.min()).max()), curves.idxmax()
    rise = curves["chi2"].loc[0.5] - curves["chi2"].iloc[0]
    claims = [
        ("All four beat ERM", len(winners) == 4, f"Beat ERM: {join_names(winners) or 'none'}"),
        ("DORO beats DRO", len(doro) == 2, f"Beat their DRO form: {join_names(doro) or 'none'}"),
        (
            "DORO is steady for alpha 0.4 to 0.75",
            swing <= 3,
            f"It moves by up to {swing:.1f} points (steady: 3 or less)",
        ),
        (
            "CVaR is best at alpha 0.2 to 0.3 or 0.45 to 0.6",
            0.2 <= peak["cvar"] <= 0.3 or 0.45 <= peak["cvar"] <= 0.6,
            f"Best at {peak['cvar']:g}",
        ),
        ("χ² rises up to alpha 0.5", rise > 3, f"{rise:+.1f} points from alpha 0.05"),
        ("χ²-DORO peaks at alpha 0.55", 0.5 <= peak["chi2_doro"] <= 0.6, f"Peak at {peak['chi2_doro']:g}"),
    ]
    return pd.DataFrame(
        [(claim, "yes" if held else "no", found) for claim, held, found in claims], columns=["Claim", "Held", "Ours"]
    )


def diagnosis_sentence(claims: pd.DataFrame) -> str:
    held = claims["Claim"][claims["Held"] == "yes"].tolist()
    return f"{len(held)} of the paper's {len(claims)} claims held" + (f": {'; '.join(held)}." if held else ".")


def graph_table(number: int, runs: GraphRuns) -> pd.DataFrame:
    """Means over test groups: accuracy in per cent for DG, MSE for TPT-48. Rows not run yet are left out."""
    rows = {}
    for benchmark in dict(GRAPH_TABLES[number]):
        rows[f"{benchmark}, published"] = published()["graph"][benchmark]
        if ours := _means(benchmark, runs):
            rows[f"{benchmark}, ours"] = ours
        for hop, figures in published()["hops"].items() if number == 2 else ():
            rows[f"{hop}, published"] = figures
            if ours:
                results = runs[benchmark, "full"]
                rows[f"{hop}, ours"] = by_hop(results, compare_single_seeds(results)).loc[hop].to_dict()
    shown = ["erm", "group_dro", "partial", "graph_dro"] if number == 3 else [n for n in _COLUMNS if n != "partial"]
    table = pd.DataFrame.from_dict(rows, orient="index").reindex(list(rows), columns=shown).rename(columns=_COLUMNS)
    return table.map(lambda value: "" if pd.isna(value) else f"{value:.2f}" if value > 10 else f"{value:.3f}")


def graph_sentence(runs: GraphRuns) -> str:
    """The paper's claim is that the graph prior beats ERM on every benchmark."""
    names_by_finding: dict[str, list[str]] = {}
    for (benchmark, scope), results in runs.items():
        comparison = compare_single_seeds(results)
        overall = comparison.overall
        outcome = compute_difference(overall["graph_dro"], overall["erm"], comparison_count=len(runs)).outcome
        finding = {
            Outcome.BETTER: "Graph DRO beats ERM, as published,",
            Outcome.WORSE: "Graph DRO loses to ERM",
            Outcome.EQUIVALENT: f"Graph DRO is within {format_margin(comparison.metric)} of ERM",
            Outcome.INCONCLUSIVE: "Cannot tell whether Graph DRO beats ERM",
        }[outcome]
        levels = {comparison.compare_with_chance(name) for name in ("erm", "graph_dro") if results.material.classes}
        if levels == {"below"}:
            finding = "Graph DRO and ERM are both below chance"
        elif levels and "above" not in levels:
            finding = "Neither Graph DRO nor ERM beats chance"
        names_by_finding.setdefault(finding, []).append(f"{benchmark} ({scope} graph)")
    return " ".join(f"{finding} on {join_names(names)}." for finding, names in names_by_finding.items())


def _means(benchmark: str, runs: GraphRuns) -> dict[str, float]:
    means, scale = dict[str, float](), 100 if benchmark.startswith("DG") else 1
    if results := runs.get((benchmark, "full")):
        means |= (scale * compare_single_seeds(results).summary["group_mean"]).to_dict()
    if results := runs.get((benchmark, "partial")):
        means["partial"] = scale * compare_single_seeds(results).summary["group_mean"]["graph_dro"]
    return means
