"""The JSON object that `dro run --json` prints and `dro.run` returns."""

from collections import Counter
from typing import Any

import numpy as np

from dro.data.inputs import Array
from dro.data.inspection import describe_inputs
from dro.errors import UserError
from dro.evaluation import narrative
from dro.evaluation.comparison import Comparison
from dro.evaluation.significance import Difference
from dro.groups.splits import Role
from dro.objectives.catalogue import OBJECTIVES, Setting
from dro.runs.records import FORMAT
from dro.runs.store import Run
from dro.runs.views.comparisons import compare
from dro.runs.views.importance import compute_importance
from dro.runs.views.results import Results, results_of
from dro.runs.views.sweeps import mishaps, score_setting


def load_summary(run: Run) -> dict[str, Any]:
    """Return a finished run's summary. An earlier format's is computed again, since it scored single seeds."""
    summary = run.summary
    return summary if run.record.format == FORMAT else summarise(results_of(run), summary["train_seconds"])


def summarise(results: Results, seconds: float) -> dict[str, Any]:
    run, material, record = results.run, results.material, results.run.record
    if not results.chosen:
        raise UserError(f"Every model diverged. {mishaps(results)[-1]}")
    comparison = compare(results)
    roles = {role.name.lower(): int((material.roles == role).any(0).sum()) for role in Role if role != Role.UNUSED}
    prior = None if material.priors is None else material.priors.mean(0)
    return {
        "run": run.id,
        "status": "finished",
        "device": run.plan.device,
        "models": record.models,
        "steps": max(run.plan.steps),
        "train_seconds": round(seconds, 3),
        "folds": record.folds,
        "rows": {"read": record.rows_read, **roles},
        "inputs": describe_inputs(record.features, results.excluded, record.patient, record.classes),
        "importance": compute_importance(results),
        "metric": record.metric,
        "prior": None if prior is None else {n: float(p) for n, p in zip(record.groups, prior, strict=True) if p},
        "results": [_setting(results, comparison, setting) for setting in results.seeds],
        "chosen": [method_entry(comparison, name) for name in results.chosen],
        "best": results.best,
        "failed_groups": [record.groups[gap.group] for gap in comparison.failures],
        "failure_verdict": " ".join(narrative.describe_failed_groups(comparison)),
        "verdict": narrative.describe_verdict(comparison),
        "notes": [
            *record.notes,
            *run.plan.notes,
            *mishaps(results),
            *narrative.list_cautions(comparison, record.classes),
        ],
        "credit": record.credit,
    }


def method_entry(comparison: Comparison, name: str) -> dict[str, Any]:
    scored = comparison.by_group[name]
    entry = {"objective" if name in OBJECTIVES else "model": name, "setting": scored.method.setting}
    return (
        entry
        | _figures(comparison, comparison.overall_score(name), scored.scores)
        | {
            "versus_erm": _difference(comparison.versus_erm.get(name)),
            "versus_balanced": _difference(comparison.versus_balanced.get(name)),
        }
    )


def _setting(results: Results, comparison: Comparison, setting: Setting) -> dict[str, Any]:
    choices = results.choices.get(setting.objective, [])
    most_chosen = bool(choices) and Counter(choices).most_common(1)[0][0] == setting
    found = comparison.versus_erm.get(setting.objective) if most_chosen else None
    if has_model := setting in results.settings:
        scores = score_setting(results, setting)
        figures = _figures(comparison, scores.overall, scores.groups)
    else:
        figures = _figures(comparison, np.nan, np.full(len(comparison.grouping.names), np.nan))
    return {
        "objective": setting.objective,
        "params": setting.params,
        **figures,
        "verdict": found and found.verdict,
        "chosen_in_folds": choices.count(setting),
        "validation": _number(results.get_validation_score(setting)) if has_model else None,
        "diverged_seeds": results.material.training.seeds - len(results.seeds[setting]),
    }


def _figures(comparison: Comparison, overall: float, scores: Array) -> dict[str, Any]:
    scorer = comparison.scorer
    return {
        "overall": _number(overall),
        "worst_group": _number(float(scorer.worst(scores))),
        "group_mean": _number(scorer.mean(scores)),
        "groups": {
            name: {"n": int(rows), "value": _number(score)}
            for name, rows, score in zip(comparison.grouping.names, scorer.sizes, scores, strict=True)
            if rows
        },
    }


def _difference(found: Difference | None) -> dict[str, Any] | None:
    if found is None:
        return None
    return {
        "change": _number(found.change),
        "low": _number(found.low),
        "high": _number(found.high),
        "verdict": found.verdict,
        "outcome": found.outcome.value,
    }


def _number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
