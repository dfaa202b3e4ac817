"""Every setting of a run, scored, and what became of the models that went wrong."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.evaluation.narrative import OUTCOME_WORDS, format_change, format_method, join_names
from dro.evaluation.scores import METRIC_NAMES, shown
from dro.experiment import Experiment
from dro.groups.study import Study
from dro.objectives.catalogue import OBJECTIVES, PARAMETERS, Setting
from dro.runs.views.comparisons import compare
from dro.runs.views.results import Results

COLLAPSED_CONFIDENCE = 0.15
"""Of ERM's confidence above even odds."""
COLLAPSED_LOSS = 0.05


@dataclass(frozen=True, eq=False)
class SettingScores:
    """The test scores of one setting's deployable model, and of its single seeds."""

    overall: float
    groups: Array
    """`[group_count]`"""
    seed_overall: Array
    seed_groups: Array
    """`[seed_count, group_count]`"""


def score_setting(results: Results, setting: Setting) -> SettingScores:
    cache = _get_score_cache(results)
    if setting not in cache:
        settings, comparison = [setting] * len(results.folds), compare(results)
        predictions = np.concatenate([results.predict_test_rows(settings), results.get_seed_predictions(settings)])
        overall, groups = comparison.overall_scorer(predictions)[:, 0], comparison.scorer(predictions)
        cache[setting] = SettingScores(float(overall[0]), groups[0], overall[1:], groups[1:])
    return cache[setting]


@lru_cache(4)
def _get_score_cache(_: Results) -> dict[Setting, SettingScores]:
    return {}


@lru_cache(4)
def sweep_table(results: Results, *, single_seeds: bool = False) -> pd.DataFrame:
    """One row a setting. `chosen` counts the folds whose validation rows chose it.

    With `single_seeds`, a score is the mean of the seeds' scores, as the papers report it.
    """
    scorer, rows = compare(results).scorer, []
    for setting in results.settings:
        scores = score_setting(results, setting)
        groups = scores.seed_groups.mean(0) if single_seeds else scores.groups
        rows.append(
            {
                "name": setting.objective,
                "method": OBJECTIVES[setting.objective].label,
                "setting": setting.description,
                **setting.params,
                "overall": scores.seed_overall.mean() if single_seeds else scores.overall,
                "overall_spread": _spread(scores.seed_overall),
                "worst_group": float(scorer.worst(groups)),
                "worst_group_spread": _spread(scorer.worst(scores.seed_groups)),
                "group_mean": scorer.mean(groups),
                "validation": results.get_validation_score(setting),
                "chosen": results.choices.get(setting.objective, []).count(setting),
            }
        )
    table = pd.DataFrame(rows)
    points = scorer.sign * table[["overall", "worst_group"]].to_numpy()
    beaten = ((points[:, None] <= points).all(2) & (points[:, None] < points).any(2)).any(1)
    return table.assign(best_trade_off=~beaten)


def swept_parameters(results: Results) -> list[str]:
    return [name for name, values in results.material.training.parameters.items() if len(values) > 1]


def mishaps(results: Results) -> list[str]:
    """Sentences on the settings that collapsed and the models that diverged."""
    said, total = [], results.material.training.seeds
    if collapsed := [setting.label for setting in results.settings if has_collapsed(results, setting)]:
        said.append(
            f"{_some(collapsed)} collapsed to nearly equal probabilities. When the hardest share alpha of the rows "
            "is mostly errors that no model can avoid, guessing evenly is what the objective asks for. Raise alpha, "
            "or raise eps so that DORO drops those rows."
        )
    if diverged := [
        f"{s.label} ({total - len(kept)} of {total} seeds)" for s, kept in results.seeds.items() if len(kept) < total
    ]:
        said.append(
            f"Training diverged for {_some(diverged)}: the loss stopped being a finite number. Those seeds are left "
            "out. Lower the learning rate or the penalty's weight."
        )
    return said


def search(study: Study) -> Experiment:
    """The sweep behind "Find the best for me": every objective that applies, over its usual values."""
    objectives = [name for name in OBJECTIVES if not study.obstacle(name)]
    values = {name: list(parameter.sweep) for name, parameter in PARAMETERS.items()}
    return study.experiment.changed(training={"objectives": objectives, **values})


def recommendation(results: Results) -> str:
    """Two sentences: what validation chose and why, then how that did on test rows."""
    material, best, comparison = results.material, results.chosen[results.best], compare(results)
    merits = {name: results.selector.get_mean_score(settings) for name, settings in results.choices.items()}
    scope = {"worst_group": "worst-group", "average": "overall", "worst_class": "worst-class"}
    choice = (
        f"Of {len(results.settings)} settings, validation rows chose {format_method(best.label, best.setting)}, whose "
        f"{scope[material.training.selection]} {METRIC_NAMES[material.metric]} there is "
        f"{shown(material.metric, abs(merits[best.name]))}"
    )
    if merits[highest := max(merits, key=merits.__getitem__)] > merits[best.name]:
        choice += (
            f": they cannot separate it from {results.chosen[highest].label} "
            f"({shown(material.metric, abs(merits[highest]))}), and it is simpler"
        )
    if (difference := comparison.versus_erm.get(best.name)) is not None:
        return (
            f"{choice}. On test rows its worst group differs from ERM's by "
            f"{format_change(material.metric, difference)}: {OUTCOME_WORDS[difference.outcome]}."
        )
    tied = [method.label for method in results.chosen.values() if method.is_tied_with_erm and method.name != "erm"]
    if tied and highest == best.name:
        return f"{choice}. They cannot separate it from {_some(tied)}, and it is simpler."
    return f"{choice}."


def has_collapsed(results: Results, setting: Setting) -> bool:
    erm, class_count = Setting("erm"), len(results.material.classes)
    if not class_count or "alpha" not in setting.params or erm not in results.settings:
        return False
    confidence, erm_confidence = (results.mean("confidence", each) - 1 / class_count for each in (setting, erm))
    if confidence >= COLLAPSED_CONFIDENCE * erm_confidence:
        return False
    score_loss = score_setting(results, erm).overall - score_setting(results, setting).overall
    return score_loss > COLLAPSED_LOSS or confidence < 0.05 * erm_confidence


def _spread(by_seed: Array) -> float:
    return float(by_seed.std(ddof=1)) if len(by_seed) > 1 else 0.0


def _some(names: list[str]) -> str:
    return join_names(names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more settings"])
