from dro.groups.splits import Role
from dro.runs.store import latest_of
from dro.runs.submission import submit
from dro.runs.views import papers
from dro.runs.views.results import results_of
from dro.runs.views.sweeps import sweep_table
from tests.helpers import completed, experiment, trained


def test_figure_1_is_405_models():
    training = papers.diagnosis_experiment("paper").training
    assert len(training.settings) * training.seeds == 405


def test_an_oracle_is_labelled_and_kept_apart():
    sweep = experiment(
        preset="ddxplus-simulated", training={"alpha": [0.05, 0.5, 0.75], "seeds": 2, "epochs": 2, "references": False}
    )
    results = results_of(run := completed(submit(sweep, oracle=True)))
    assert (results.material.rows(0, Role.VALIDATION) == results.test_rows).all()
    assert latest_of([sweep]) == [None] and latest_of([sweep], oracle=True) == [run]
    best = sweep_table(results, single_seeds=True).query("name == 'chi2'")["overall"].max()
    line = papers.diagnosis_table(results).loc["χ²"]
    assert line["Ours, oracle"].startswith(f"{100 * best:.2f}") and line["Published"] == "72.60 ± 2.07"
    held = papers.diagnosis_claims(results).set_index("Claim")["Held"]
    assert (held["All four beat ERM"], held["χ² rises up to alpha 0.5"]) == ("no", "yes")


def test_our_figures_stand_beside_the_published_ones(graph_run):
    table = papers.graph_table(1, {("DG-15", "full"): results_of(graph_run)})
    assert list(table.index) == ["DG-15, published", "DG-15, ours", "DG-60, published"]
    results = results_of(graph_run)
    mean_over_seeds = ((results.get_seed_predictions(results.choices["erm"]) >= 0.5) == results.truth).mean()
    assert table["ERM"].tolist() == ["58.00", f"{100 * mean_over_seeds:.2f}", "76.02"]


def test_a_score_below_chance_never_confirms_the_paper():
    run = trained(preset="dg-generated", training={"objectives": ["graph_dro"], "references": False})
    sentence = papers.graph_sentence({("DG-15", "full"): results_of(run)})
    assert sentence == "Graph DRO and ERM are both below chance on DG-15 (full graph)."
