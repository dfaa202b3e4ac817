"""The outcome column: which it is, whether it holds classes, and which class is the event."""

import re

import pandas as pd

from dro.data.formats import MAX_CLASSES
from dro.data.kinds import as_category, kind_of
from dro.data.names import is_outcome_name
from dro.errors import UserError, unknown, within_limit

MAX_NUMBERED_CLASS_COUNT = 10
_EVENT = re.compile(
    r"y(es)?|t(rue)?|pos(itive)?|present|case|event|dead|died|death|deceased|expired|ill|sick|diseased?|malignant|"
    r"abnormal|\+|oui|ja|s[ií]",
    re.IGNORECASE,
)
_NO_EVENT = re.compile(
    r"(no|not|non|without)\b.*|n|none|false|neg(ative)?|absent|control|alive|living|surviv\w+|censored|well|healthy|"
    r"benign|normal|-|nein",
    re.IGNORECASE,
)


def find_evident_outcome(frame: pd.DataFrame) -> str | None:
    """Return the only column that is named like an outcome and could be one."""
    usable = (
        name for name in frame.columns if is_outcome_name(name) and kind_of(frame[name]) in ("number", "category")
    )
    candidates = [str(name) for name in usable if frame[name].nunique() > 1]
    return candidates[0] if len(candidates) == 1 else None


def find_evident_positive(classes: list[str]) -> str | None:
    """Return the one of two classes that their words, or the codes 0 and 1, mark as the event."""
    scores = [bool(_EVENT.fullmatch(label)) - bool(_NO_EVENT.fullmatch(label)) for label in classes]
    if scores[0] != scores[1]:
        return classes[scores.index(max(scores))]
    return "1" if "1" in classes and {"0", "-1"} & set(classes) else None


def guess_positive(classes: list[str], all_rows: pd.Series) -> str:
    """Return the evident class, else the larger number, else the one that is rarer in `all_rows`, before any filter."""
    if evident := find_evident_positive(classes):
        return evident
    numbers = pd.to_numeric(pd.Series(classes), errors="coerce")
    if numbers.notna().all():
        return classes[int(numbers.argmax())]
    return str(as_category(all_rows).value_counts()[classes[::-1]].idxmin())


def is_regression(values: pd.Series, task: str | None, *, has_positive: bool, target_count: int) -> bool:
    if kind_of(values) not in ("number", "category"):
        raise UserError(f"{values.name!r} cannot be the outcome: it is neither a number nor a category.")
    if task or has_positive:
        return task == "regression"
    is_measured = kind_of(values) == "number" and (values.nunique() > MAX_NUMBERED_CLASS_COUNT or (values % 1).any())
    return bool(target_count > 1 or is_measured)


def build_classes(values: pd.Series, positive: tuple[str, ...], all_rows: pd.Series) -> object:
    """Return `values` as a category, with `positive` values against the rest. Of two, the second is the event."""
    labels = as_category(values).cat.remove_unused_categories()
    classes = list(labels.cat.categories)
    for value in set(positive) - set(classes):
        raise unknown(f"value of {values.name!r} called", value, classes)
    if len(classes) < 2 or len(set(positive)) == len(classes):
        raise UserError(f"The outcome {values.name!r} needs at least two classes, and every row is in one.")
    if positive and len(classes) > 2:
        event = " or ".join(value for value in classes if value in positive)
        rest = "Anything else" if event != "Anything else" else "The rest"
        return pd.Categorical.from_codes(labels.isin(positive).astype(int), [rest, event])
    within_limit(
        len(classes), MAX_CLASSES, f"classes in {values.name!r}", "Choose regression, or values against the rest."
    )
    if len(classes) == 2:
        event = positive[0] if positive else guess_positive(classes, all_rows)
        labels = labels.cat.reorder_categories(sorted(classes, key=lambda value: value == event))
    return labels
