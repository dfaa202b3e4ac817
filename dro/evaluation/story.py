"""The Clinic's story: a comparison as natural frequencies, with no method's name in it."""

from dataclasses import dataclass

import numpy as np

from dro.evaluation.comparison import Comparison
from dro.evaluation.gaps import Gap
from dro.evaluation.significance import EQUIVALENCE_MARGIN, Outcome, compute_difference
from dro.experiment import Metric

MARGIN_IN_100 = round(100 * EQUIVALENCE_MARGIN)


@dataclass(frozen=True)
class Story:
    """Frequencies are correct answers in 100, all of the same kind of patient."""

    group: str
    ordinary_frequency: int
    other_groups_frequency: int | None
    robust_frequency: int | None
    problem_title: str
    problem: str
    change_title: str
    change: str
    cost: str


def to_frequency(share: float) -> int:
    return round(100 * share)


def build_story(
    comparison: Comparison, robust: str | None, group: int, classes: tuple[str, ...], people: str = "patients"
) -> Story:
    """Tell ERM's gap in `group`, whose score must be defined, and what the objective `robust` changes there.

    Since any group can be picked, the verdict allows for all of them.
    """
    gap, name = comparison.gaps[group], comparison.grouping.names[group]
    problem = _describe_problem(comparison, gap, classes, people)
    before = to_frequency(gap.score)
    others = None if np.isnan(gap.reference_score) else to_frequency(gap.reference_score)
    if robust is None:
        return Story(name, before, others, None, *problem, "No robust model was trained", "Train one to compare.", "")
    measured = comparison if gap.class_index is None else comparison.select_class(gap.class_index)
    after = to_frequency(measured.by_group[robust].scores[group])
    comparison_count = len(comparison.robust) * int(comparison.scorer.eligible.sum())
    difference = compute_difference(
        measured.by_group[robust], measured.by_group["erm"], comparison_count=comparison_count, group=group
    )
    remedy = "Training it more times" if difference.needs_more_seeds else f"Checking more {people}"
    change_title, interpretation = {
        Outcome.BETTER: ("Robust training helps this group", "That is more than chance."),
        Outcome.WORSE: ("Robust training harms this group", "That loss is more than chance."),
        Outcome.EQUIVALENT: (
            "Robust training does not help this group",
            f"The two are the same to within {MARGIN_IN_100} in 100.",
        ),
        Outcome.INCONCLUSIVE: (
            "We cannot tell whether robust training helps",
            f"A real gain or loss could hide in these figures. {remedy} would settle it.",
        ),
    }[difference.outcome]
    unit = _describe_unit(gap.metric, gap.class_index, classes, f"{people} in the group “{name}”")
    change = f"{unit}, the robust model recognises {after}, against {before}. {interpretation}"
    cost = _describe_cost(comparison, robust, gap, classes, people)
    return Story(name, before, others, after, *problem, change_title, change, cost)


def describe_gap(gap: Gap, classes: tuple[str, ...], members: str, others: str) -> str:
    """Return a gap as natural frequencies. `members` and `others` name the two sides, as in "other patients"."""
    text = f"{_describe_unit(gap.metric, gap.class_index, classes, members)}, it recognises {to_frequency(gap.score)}."
    if np.isnan(gap.reference_score):
        return f"{text} There are no comparable {others}."
    likeness = "the same outcome" if gap.class_index is not None else "the same mix of outcomes"
    return f"{text} Among {others} with {likeness}, it recognises {to_frequency(gap.reference_score)}."


def _describe_unit(metric: Metric, class_index: int | None, classes: tuple[str, ...], members: str) -> str:
    class_index = 1 if metric == "sensitivity" else class_index
    if class_index is not None and members.endswith(f"{classes[class_index]}”"):  # The group's name already says it.
        return f"Of 100 {members}"
    if class_index is not None:
        return f"Of 100 {members} with the outcome “{classes[class_index]}”"
    if metric == "auroc":
        return f"Asked which of two {members} has the outcome “{classes[1]}”, in 100 such pairs"
    return f"Of 100 {members}{', equally many with each outcome' if metric == 'balanced_accuracy' else ''}"


def _describe_problem(comparison: Comparison, gap: Gap, classes: tuple[str, ...], people: str) -> tuple[str, str]:
    """Return the title and the text."""
    members = f"{people} in the group “{comparison.grouping.names[gap.group]}”"
    sentences = [
        describe_gap(gap, classes, members, f"other {people}"),
        f"We checked {_count_checked(comparison, gap, people)}.",
    ]
    if gap.is_failure:
        other_count = len(comparison.failures) - 1
        title = "The ordinary model fails this group"
        title += f" and {other_count} other{'s' if other_count > 1 else ''}" if other_count else ""
    elif gap.outcome == Outcome.INCONCLUSIVE:
        title = "We cannot tell whether the ordinary model fails this group"
        if gap.shortfall > 0:
            sentences.append("A gap of this size could be chance.")
    else:
        title = "The ordinary model does not fail this group"
    if (chance_level := comparison.compare_with_chance("erm")) != "above":
        sentences.append(f"Overall it does {'worse' if chance_level == 'below' else 'no better'} than guessing.")
    elif comparison.missed_class:
        class_index, recall = comparison.missed_class
        sentences.append(
            f"In every group it finds few of those with the outcome “{classes[class_index]}”, "
            f"{to_frequency(recall)} in 100 overall. That comes from its threshold for giving this answer."
        )
        if not gap.is_failure and gap.class_index in (class_index, None):
            title = "The ordinary model misses one outcome in every group"
    return title, " ".join(sentences)


def _count_checked(comparison: Comparison, gap: Gap, people: str) -> str:
    if comparison.patients is None:
        return f"{gap.row_count:,} such {people}"
    row_mask = comparison.grouping.ids == gap.group
    if gap.class_index is not None:
        row_mask &= comparison.truth == gap.class_index
    return f"{gap.row_count:,} records of {len(np.unique(comparison.patients[row_mask])):,} such {people}"


def _describe_cost(comparison: Comparison, robust: str, gap: Gap, classes: tuple[str, ...], people: str) -> str:
    before, after = (to_frequency(comparison.overall_score(name)) for name in ("erm", robust))
    unit = _describe_unit(comparison.metric, None, classes, f"{people} of all groups")
    text = (
        f"{unit}, it still recognises {after}."
        if after == before
        else f"{unit}, it recognises {after}, against {before}."
    )
    if after < before:
        text = f"The cost: {text[0].lower()}{text[1:]}"
    # A gain in one class's recall is paid for in the other class.
    is_recall = gap.class_index is not None and (comparison.truth != gap.class_index).any()
    paying = comparison.select_class(1 - gap.class_index) if is_recall and gap.class_index is not None else comparison
    old, new = (np.round(100 * paying.by_group[name].scores) for name in ("erm", robust))
    losses = np.where(paying.scorer.eligible, old - new, 0)
    if losses[group := int(losses.argmax())] >= MARGIN_IN_100:
        members = f"{people} in the group “{comparison.grouping.names[group]}”"
        unit = _describe_unit(paying.metric, int(paying.truth[0]) if is_recall else None, classes, members)
        text += f" {unit}, right answers fall from {old[group]:.0f} to {new[group]:.0f}."
    return text
