"""Giving a study's coded columns readable names and values."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

Codebook = Mapping[str, tuple[str, Mapping[Any, str] | None]]
"""Each column's readable name, and its values' labels or None for a number. A code not listed is missing."""

YES_NO = {0: "No", 1: "Yes"}


def decoded(coded: pd.DataFrame, codebook: Codebook) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: coded[code].astype(float) if labels is None else coded[code].map(labels).astype("category")
            for code, (name, labels) in codebook.items()
        }
    ).reset_index(drop=True)
