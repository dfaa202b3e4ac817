"""Which columns give the outcome away. Each rule returns its evidence, or None."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from dro.data.inputs import Array
from dro.data.kinds import as_numbers, kind_of
from dro.data.lists import Lists
from dro.data.names import is_follow_up_name

LEAK_REASON = "gives the outcome away"
"""Every reason for excluding a column as a leak starts with this."""
MIN_ERROR_REDUCTION = 0.95
"""The share of a blind guess's errors that a column must remove, on rows it was not fitted to."""
MIN_PURITY = 0.97
"""Under 1, since real records hold stray values."""
MIN_COVERAGE = 0.1
MIN_BLANK_AGREEMENT = 0.9
"""Blanks that match a class this well in both directions need not be pure."""
MIN_MARKED_ROW_COUNT = 20
MAX_CHANCE = 1e-6
MAX_LEVEL_COUNT = 10
MAX_NAMED_LEVEL_COUNT = 40
MAX_MARKED_CLASS_COUNT = 8
"""Among many diagnoses, a symptom that only one of them has is no leak."""
MIN_FOLLOW_UP_AUROC = 0.8


def list_outcome_columns(targets: tuple[str, ...], excluded: Mapping[str, str]) -> tuple[str, ...]:
    """Return `targets`, and the columns whose reason in `excluded` is that they leak them."""
    return (*targets, *(name for name, reason in excluded.items() if reason.startswith(LEAK_REASON)))


def find_leaks(frame: pd.DataFrame, outcome: pd.Series) -> dict[str, str]:
    """Return the reason for each column of `frame` that leaks `outcome`. Of two classes, the second is the event."""
    if kind_of(outcome) != "category":
        # Equal outcomes are shuffled, since in the file's order any sorted column would change rarely.
        order = np.lexsort((np.random.default_rng(0).random(len(outcome)), outcome.to_numpy()))
        evidence = {name: _describe_function_of(column, outcome, order) for name, column in frame.items()}
        return {name: f"{LEAK_REASON}: {text}" for name, text in evidence.items() if text}
    labels, reasons, reductions = outcome.cat.codes.to_numpy(), {}, {}
    for name, column in frame.items():
        if kind_of(column) == "list":
            text = _describe_copied_items(column, labels)
        else:
            levels = _compute_levels(column)
            reductions[name] = _compute_error_reduction(levels, labels)
            text = "it alone predicts it almost perfectly" if reductions[name] >= MIN_ERROR_REDUCTION else None
            text = _describe_marker(column, levels, outcome) or text or _describe_follow_up(column, labels)
        if text:
            reasons[name] = f"{LEAK_REASON}: {text}"
    remaining = {name: reduction for name, reduction in reductions.items() if name not in reasons}
    return (
        reasons
        | dict(_find_copies_of_leaks(frame, labels, reasons))
        | dict(_find_joint_leaks(frame, labels, remaining))
    )


def _describe_marker(column: pd.Series, levels: Array, outcome: pd.Series) -> str | None:
    """A blank, a value or a level that only cases have was recorded because of the outcome.

    One that only non-cases have is no leak, as with a test that is skipped in the healthy, unless the name says so.
    """
    labels, classes = outcome.cat.codes.to_numpy(), outcome.cat.categories
    counts = np.bincount(levels * len(classes) + labels, minlength=(levels.max() + 1) * len(classes))
    counts = counts.reshape(-1, len(classes))
    class_sizes = counts.sum(0)
    is_minority = class_sizes <= len(labels) / 2
    is_event = np.array([False, True]) if len(classes) == 2 else is_minority
    is_case = is_event | is_minority | is_follow_up_name(str(column.name))
    markers = {"where it is blank": (counts[0], is_event), "where it is filled in": (counts[1:].sum(0), is_case)}
    blank_markers = set(markers)
    level_count = np.count_nonzero(counts[1:].sum(1))
    if kind_of(column) == "category" and level_count <= MAX_LEVEL_COUNT and len(classes) <= MAX_MARKED_CLASS_COUNT:
        markers |= {
            f"where it is {value!r}": (row, is_case)
            for value, row in zip(column.cat.categories, counts[1:], strict=False)
        }
    for marker, (row, is_eligible) in markers.items():
        index, total = int(row.argmax()), row.sum()
        base_rate, stray_count = class_sizes[index] / len(labels), total - row[index]
        is_pure = stray_count <= (1 - MIN_PURITY) * total * min(1, 2 * (1 - base_rate))
        # A flag for one cause of death covers few of the deaths.
        is_flag = level_count == 2 and marker not in blank_markers and not stray_count
        is_common = row[index] >= MIN_COVERAGE * class_sizes[index] or is_flag
        is_same = marker in blank_markers and row[index] >= MIN_BLANK_AGREEMENT * max(total, class_sizes[index])
        is_unlikely = base_rate ** row[index] < MAX_CHANCE and (total >= MIN_MARKED_ROW_COUNT or level_count <= 2)
        if is_unlikely and ((is_eligible[index] and is_pure and is_common) or (is_same and is_minority[index])):
            return f"{marker}, {row[index]:,} of {total:,} rows have the outcome {classes[index]!r}"
    return None


def _describe_follow_up(column: pd.Series, labels: Array) -> str | None:
    """A strong predictor may be honest, so this also needs a name like `followup_days`, or a level like `Died`."""
    is_named, predictors = is_follow_up_name(str(column.name)), {}
    if kind_of(column) == "number" and is_named:
        predictors["its name"] = column
    elif kind_of(column) == "category":
        for value in column.cat.categories[:MAX_NAMED_LEVEL_COUNT]:
            if is_named or is_follow_up_name(value):
                predictors[f"its value {value!r}"] = column == value
    for subject, values in predictors.items():
        if (auroc := _compute_best_auroc(values, labels)) >= MIN_FOLLOW_UP_AUROC:
            return f"{'its name' if is_named else subject} suggests follow-up, and it alone has an AUROC of {auroc:.2f}"
    return None


def _compute_best_auroc(values: pd.Series, labels: Array) -> float:
    """Return the highest AUROC of one class against the rest, in either direction."""
    row_mask = values.notna().to_numpy()
    ranks, labels = values[row_mask].rank().to_numpy(), labels[row_mask]
    sizes = np.bincount(labels)
    is_large = (sizes >= MIN_MARKED_ROW_COUNT) & (len(labels) - sizes >= MIN_MARKED_ROW_COUNT)
    rank_sums = np.bincount(labels, ranks) - sizes * (sizes + 1) / 2
    return 0.5 + float(np.abs(rank_sums[is_large] / (sizes * (len(labels) - sizes))[is_large] - 0.5).max(initial=0))


def _find_copies_of_leaks(frame: pd.DataFrame, labels: Array, reasons: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each strong predictor that equals a leak wherever that is filled in, as a time to death does."""
    numbers = frame.select_dtypes("float")
    for leak in (
        name for name in reasons if name in numbers.columns and numbers[name].nunique() >= MIN_MARKED_ROW_COUNT
    ):
        rows = numbers[numbers[leak].notna()]
        shares = rows.eq(rows[leak], axis=0).mean()
        for name in shares.index[shares >= MIN_PURITY].difference(list(reasons)):
            if _compute_best_auroc(numbers[name], labels) >= MIN_FOLLOW_UP_AUROC:
                yield name, f"{LEAK_REASON}: it equals {leak!r} wherever that is filled in"


def _describe_function_of(column: pd.Series, outcome: pd.Series, order: Array) -> str | None:
    """For a regression. `order` sorts the rows by `outcome`."""
    if kind_of(column) == "list":
        return None
    if kind_of(column) == "number" and column.count() > 20:
        rows = pd.DataFrame({"column": column, "outcome": outcome}).dropna()
        if max(abs(rows.corr(method).iloc[0, 1]) for method in ("pearson", "spearman")) > 0.999:
            return "it is a copy of it, perhaps on another scale"
    codes = pd.factorize(column)[0][order] + 1
    change_count = np.count_nonzero(np.diff(codes))
    chance_count = len(codes) * (1 - np.square(np.bincount(codes) / len(codes)).sum())
    # An honest input, such as sex for height, can nearly split the outcome in two. It rarely orders more levels.
    level_count = len(np.unique(codes))
    max_change_count = 3 if level_count == 2 else 2 * level_count + len(codes) / 100
    is_banded = chance_count >= 20 and change_count <= min(chance_count / 10, max_change_count)
    return "its values are bands of it" if is_banded else None


def _describe_copied_items(column: pd.Series, labels: Array) -> str | None:
    """All classes, or all but one, have an item that their rows hold and hardly any others do."""
    lists, sizes = Lists.of(column), np.bincount(labels)
    counts = np.zeros((len(lists.items), len(sizes)))
    np.add.at(counts, (lists.codes, np.repeat(labels, np.diff(lists.offsets))), 1)
    is_copied = (2 * counts / (counts.sum(1, keepdims=True) + sizes + 1e-9) > MIN_ERROR_REDUCTION).any(0)
    return "some of its items are copies of it" if is_copied.sum() >= len(sizes) - 1 else None


def _find_joint_leaks(frame: pd.DataFrame, labels: Array, reductions: dict[str, float]) -> Iterator[tuple[str, str]]:
    """Yield each column that records how the best predictor differs from the outcome, as "wrong grade?" does."""
    if len(labels) < 500 or max(reductions.values(), default=0) <= 0.5:
        return
    best = max(reductions, key=reductions.__getitem__)
    best_levels = _compute_levels(frame[best])
    for name, reduction in reductions.items():
        if kind_of(frame[name]) == "category" and reduction < 0.25:
            levels = _compute_levels(frame[name])
            pairs = pd.factorize(best_levels * (levels.max() + 1) + levels)[0]
            if _compute_error_reduction(pairs, labels) >= max(0.9, 1 - (1 - reductions[best]) / 3):
                yield name, f"{LEAK_REASON} together with {best!r}"


def _compute_levels(column: pd.Series) -> Array:
    """Return each row's category or one of 30 bands, from 1; and 0 where it is missing."""
    if kind_of(column) == "category":
        return np.asarray(column.cat.codes, dtype=np.intp) + 1
    values = as_numbers(column)
    ordered = np.sort(values[~np.isnan(values)])
    band_count = max(2, min(30, len(ordered) // 10))
    edges = np.unique(ordered[:: max(1, len(ordered) // band_count)])
    return np.where(np.isnan(values), 0, np.searchsorted(edges, values, "right"))


def _compute_error_reduction(levels: Array, labels: Array) -> float:
    """Return the share of the majority class's errors that a look-up by level removes, each half fitting the other."""
    halves = np.random.default_rng(0).permutation(len(labels)) % 2
    shape = (2, int(levels.max()) + 1, int(labels.max()) + 1)
    counts = np.bincount(np.ravel_multi_index((halves, levels, labels), shape), minlength=np.prod(shape))
    class_shares = np.bincount(labels) / len(labels)
    predictions = (counts.reshape(shape) + class_shares).argmax(2)[1 - halves, levels]
    return float(1 - (predictions != labels).mean() / max(1 - class_shares.max(), 1e-9))
