"""A comparison in plain words. Every sentence is computed, and says so when the data cannot tell."""

import numpy as np

from dro.evaluation.comparison import Comparison
from dro.evaluation.gaps import Gap
from dro.evaluation.scores import METRIC_NAMES, shown, shown_change
from dro.evaluation.significance import EQUIVALENCE_MARGIN, RELATIVE_MSE_MARGIN, Difference, Outcome
from dro.experiment import Metric

OUTCOME_WORDS = {
    Outcome.BETTER: "better",
    Outcome.WORSE: "worse",
    Outcome.EQUIVALENT: "equivalent",
    Outcome.INCONCLUSIVE: "cannot tell",
}
RECALL_NAMES = ("specificity", "sensitivity")
NEAR_PERFECT_SCORE = 0.99
CONSTANT_DECISION_SHARE = 0.995
MAX_DESCRIBED_GROUP_COUNT = 3


def format_change(metric: Metric, difference: Difference) -> str:
    unit = "" if metric in ("mse", "auroc") or np.isnan(difference.change) else " points"
    interval = f" ({shown_change(metric, difference.low)} to {shown_change(metric, difference.high)})"
    return f"{shown_change(metric, difference.change)}{unit}{'' if np.isnan(difference.low) else interval}"


def format_margin(metric: Metric) -> str:
    if metric == "mse":
        return f"{RELATIVE_MSE_MARGIN:.0%}"
    return f"{EQUIVALENCE_MARGIN:g}" if metric == "auroc" else f"{100 * EQUIVALENCE_MARGIN:g} points"


def format_method(label: str, setting: str) -> str:
    return f"{label} ({setting})" if setting else label


def join_names(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def describe_remedy(difference: Difference) -> str:
    """Return what would narrow an inconclusive interval."""
    return f"More {'seeds' if difference.needs_more_seeds else 'test rows'} would narrow that."


def describe_verdict(comparison: Comparison) -> str:
    """Return whether robust training helped the worst group."""
    metric, metric_name = comparison.metric, METRIC_NAMES[comparison.metric]
    if "erm" not in comparison.by_group:
        return "ERM diverged, so there is nothing to compare with: lower the learning rate or scale the inputs."
    if np.isnan(comparison.by_group["erm"].worst):
        return f"No group's {metric_name} is defined, since none holds the classes it needs: choose another score."
    differences, erm_score = comparison.versus_erm, shown(metric, comparison.by_group["erm"].worst)
    if not differences:
        return f"ERM's worst-group {metric_name} is {erm_score}; add a robust objective to see whether it helps."
    if all(np.isnan(difference.low) for difference in differences.values()):
        return f"Cannot tell from one seed: ERM's worst-group {metric_name} is {erm_score}. Train five to compare."
    names = {outcome: [name for name in differences if differences[name].outcome == outcome] for outcome in Outcome}
    if names[Outcome.BETTER]:
        best = comparison.by_group[name := comparison.get_preferred(names[Outcome.BETTER])]
        return (
            f"{best.method.label} helps: worst-group {metric_name} goes from {erm_score} to "
            f"{shown(metric, best.worst)}, {format_change(metric, differences[name])}, while overall {metric_name} "
            f"goes from {_format_overall_change(comparison, name)}."
        )
    if names[Outcome.INCONCLUSIVE]:
        name = comparison.get_preferred(names[Outcome.INCONCLUSIVE])
        sentences = [
            f"Cannot tell whether robust training helps: {_get_label(comparison, name)} changes ERM's worst-group "
            f"{metric_name} of {erm_score} by {format_change(metric, differences[name])}.",
            describe_remedy(differences[name]),
        ]
    else:
        sentences = [
            f"Robust training does not help here: no objective improves ERM's worst-group {metric_name} of "
            f"{erm_score} by more than {format_margin(metric)}."
        ]
    if harmful := [_get_label(comparison, name) for name in names[Outcome.WORSE]]:
        sentences.append(f"{join_names(harmful)} measurably harm{'s' if len(harmful) == 1 else ''} it.")
    if comparison.overall_gains:
        sentences.append(_describe_overall_gain(comparison, comparison.get_preferred(comparison.overall_gains)))
    return " ".join(sentences)


def _describe_overall_gain(comparison: Comparison, name: str) -> str:
    method, erm = comparison.by_group[name].method, comparison.by_group["erm"].method
    caveats = []
    if method.is_tied_with_erm:
        caveats.append("validation rows cannot separate the two")
    elif method.validation_rank > erm.validation_rank:
        caveats.append("validation rows prefer ERM")
    if comparison.metric != "mse" and (level := comparison.compare_with_chance(name)) != "above":
        caveats.append("both are below chance" if level == "below" else "neither beats chance")
    return (
        f"{method.label} takes overall {METRIC_NAMES[comparison.metric]} from "
        f"{_format_overall_change(comparison, name)}{', but ' if caveats else ''}{', and '.join(caveats)}."
    )


def _format_overall_change(comparison: Comparison, name: str) -> str:
    return " to ".join(shown(comparison.metric, comparison.overall_score(each)) for each in ("erm", name))


def _get_label(comparison: Comparison, name: str) -> str:
    return comparison.by_group[name].method.label


def describe_failed_groups(comparison: Comparison) -> list[str]:
    """Return which groups ERM fails, like with like, and whether it misses one class everywhere."""
    if not comparison.gaps or not comparison.scorer.eligible.any():
        return []
    if failures := comparison.failures:
        described = failures[:MAX_DESCRIBED_GROUP_COUNT]
        sentences = [f"ERM fails {_describe_gap(comparison, gap)}." for gap in described]
        if remaining_count := len(failures) - len(described):
            sentences.append(f"It fails {remaining_count} more group{'s' if remaining_count > 1 else ''}.")
    else:
        gap = next(iter(comparison.gaps.values()))
        sentences = [f"ERM's lowest score is in {_describe_gap(comparison, gap)}.", _interpret_gap(gap)]
    if comparison.missed_class and comparison.compare_with_chance("erm") == "above":
        class_index, recall = comparison.missed_class
        sentences.append(
            f"Its {RECALL_NAMES[class_index]} is low everywhere ({recall:.1%} overall), which is a finding about the "
            "threshold of 0.5 and not about a group."
        )
    return sentences


def _describe_gap(comparison: Comparison, gap: Gap) -> str:
    metric_name = METRIC_NAMES[gap.metric] if gap.class_index is None else RECALL_NAMES[gap.class_index]
    text = (
        f"“{comparison.grouping.names[gap.group]}”: {metric_name} {shown(gap.metric, gap.score)} on "
        f"{gap.row_count:,} test rows"
    )
    if np.isnan(gap.reference_score):
        return text
    is_reweighted = gap.class_index is None and (gap.metric == "accuracy" or comparison.outcome_bands is not None)
    return (
        f"{text}, against {shown(gap.metric, gap.reference_score)} in the other groups"
        f"{' at the same mix of outcomes' if is_reweighted else ''}"
    )


def _interpret_gap(gap: Gap) -> str:
    """Return why a gap is no failure."""
    if np.isnan(gap.reference_score):
        return "No other group has comparable test rows, so none can be called failed."
    return {
        Outcome.BETTER: "Like with like it does better there, so no group is called failed.",
        Outcome.WORSE: f"That gap is measurable but under {format_margin(gap.metric)}, so no group is called failed.",
        Outcome.EQUIVALENT: f"The two are equivalent, to within {format_margin(gap.metric)}.",
        Outcome.INCONCLUSIVE: "Cannot tell whether it fails any group: chance could give that gap, and more test rows "
        "would narrow it.",
    }[gap.outcome]


def list_cautions(comparison: Comparison, classes: tuple[str, ...]) -> list[str]:
    """Return what a score alone would hide."""
    names = [name for name in ("erm", *comparison.robust) if name in comparison.by_group]
    if not classes:
        return _list_regression_cautions(comparison, names)
    labels_by_caution: dict[str, list[str]] = {}
    for name in names:
        counts = np.bincount(comparison.by_group[name].method.decisions.ravel())
        if counts.max() >= CONSTANT_DECISION_SHARE * counts.sum():
            caution = f"the answer is “{classes[counts.argmax()]}” for practically every row, whatever the inputs"
            labels_by_caution.setdefault(caution, []).append(_get_label(comparison, name))
        if (level := comparison.compare_with_chance(name)) != "above":
            caution = f"the answers on test rows are {'below' if level == 'below' else 'no better than'} chance"
            labels_by_caution.setdefault(caution, []).append(_get_label(comparison, name))
    cautions = [f"{join_names(labels)}: {caution}." for caution, labels in labels_by_caution.items()]
    if not cautions and "erm" in names and comparison.overall_score("erm") >= NEAR_PERFECT_SCORE:
        cautions.append(
            "The score is nearly perfect. Could an input give the outcome away, such as one recorded after it, "
            "or could one patient have rows on both sides of the split?"
        )
    return cautions


def _list_regression_cautions(comparison: Comparison, names: list[str]) -> list[str]:
    if comparison.training_mean is None:
        return []
    mean_mse = float(np.square(comparison.training_mean.predictions - comparison.truth).mean())
    if labels := [_get_label(comparison, name) for name in names if comparison.overall_score(name) > mean_mse]:
        return [
            f"{join_names(labels)}: worse than the mean of the training rows, whose MSE is {shown('mse', mean_mse)}."
        ]
    return []


def describe_threshold_baseline(comparison: Comparison) -> str | None:
    """Return whether a gain over ERM needed new training, judged against the better of the tuned thresholds."""
    helpful = [name for name, difference in comparison.versus_erm.items() if difference.outcome == Outcome.BETTER]
    baselines = [name for name in comparison.by_group if name.startswith("threshold")]
    if not helpful or not baselines:
        return None
    name, metric = comparison.get_preferred(helpful), comparison.metric
    differences = {baseline: comparison.compute_difference(name, baseline) for baseline in baselines}
    baseline = min(baselines, key=lambda each: (differences[each].outcome == Outcome.BETTER, differences[each].change))
    difference, label = differences[baseline], _get_label(comparison, name)
    conclusion = {
        Outcome.BETTER: f"{label} gains more than a moved threshold does",
        Outcome.WORSE: f"Moving the threshold does better than {label}",
        Outcome.EQUIVALENT: f"Moving the threshold does as well as {label}, to within {format_margin(metric)}",
        Outcome.INCONCLUSIVE: f"Cannot tell whether {label} gains more than a moved threshold does",
    }[difference.outcome]
    remedy = f" {describe_remedy(difference)}" if difference.outcome == Outcome.INCONCLUSIVE else ""
    return (
        f"{conclusion}: “{_get_label(comparison, baseline)}” reaches "
        f"{shown(metric, comparison.by_group[baseline].worst)} in its worst group, and {label} differs from that by "
        f"{format_change(metric, difference)}.{remedy}"
    )


def list_doro_recoveries(comparison: Comparison) -> list[str]:
    """Return, for each objective that measurably harms the worst group, how its DORO form does."""
    sentences = []
    for name, difference in comparison.versus_erm.items():
        if difference.outcome == Outcome.WORSE and (doro := comparison.by_group.get(f"{name}_doro")):
            plain, gain = comparison.by_group[name], comparison.compute_difference(doro.method.name, name)
            sentences.append(
                f"Dropping likely outliers takes {plain.method.label} from {shown(comparison.metric, plain.worst)} to "
                f"{shown(comparison.metric, doro.worst)} in its worst group ({doro.method.label}: "
                f"{OUTCOME_WORDS[gain.outcome]})."
            )
    return sentences
