"""Spellings of one category that may mean the same."""

import re

import pandas as pd

MAX_SYNONYM_VALUE_COUNT = 20
_SIGNS = {"+": "pos", "-": "neg"}
_GENOTYPE = re.compile(r"(?:([a-z])\1)+")
_ROMAN_NUMERAL = re.compile(r"[ivx]+[a-c]?")


def find_case_variants(values: pd.Series, counts: pd.Series) -> dict[str, str]:
    """Return the commonest spelling for each of the other spellings that differ from it only in letter case.

    `counts` holds each value's row count, on the index of `values`.
    """
    ranked = counts[values.index].groupby(values, sort=False).sum().sort_values(ascending=False, kind="stable")
    commonest: dict[str, str] = {}
    spellings = {value: commonest.setdefault(value.lower(), value) for value in ranked.index}
    return {value: spelling for value, spelling in spellings.items() if value != spelling}


def is_case_significant(variants: dict[str, str], values: pd.Series) -> bool:
    """Return whether merging would erase a difference: between genotypes such as `Aa` and `aa`, or the only one."""
    is_genotype = all(_GENOTYPE.fullmatch(value.lower()) for value in values)
    return is_genotype or values.replace(variants).nunique() == 1


def find_synonyms(labels: list[str]) -> dict[str, str]:
    """Return the full word for each label that abbreviates exactly one other, as `M` does `Male` and `+` `Positive`."""
    if len(labels) > MAX_SYNONYM_VALUE_COUNT:
        return {}
    keys = {label: _SIGNS.get(label, label.casefold().rstrip(".")) for label in labels}
    words = {label: key for label, key in keys.items() if key.isalpha() and not _ROMAN_NUMERAL.fullmatch(key)}
    longest = [
        label
        for label, key in words.items()
        if label.isalpha() and not any(other.startswith(key) and other != key for other in words.values())
    ]
    synonyms = {}
    for label, key in words.items():
        matches = [full for full in longest if full != label and words[full].startswith(key)]
        is_abbreviation = (label not in longest or not label.isalpha()) and key != "no"
        if is_abbreviation and len(matches) == 1 and (len(words[matches[0]]) > 2 or key == "n"):
            synonyms[label] = matches[0]
    return synonyms
