"""Telling copies of a row from rows that are equal by chance."""

import numpy as np
import pandas as pd

from dro.data.inputs import Array

MIN_EXCESS = 5
"""Equal rows are copies if they are this many times as frequent as independent columns would make them."""


def hash_rows(frame: pd.DataFrame) -> Array:
    """Return a `uint64` for each row that depends on its values alone. `frame` has no list column."""
    return np.asarray(pd.util.hash_pandas_object(frame, index=False))


def find_copies(frame: pd.DataFrame) -> Array | None:
    """Return one index for each row, shared by its copies; None if no rows are equal or chance could make them so."""
    _, unique_indices, inverse_indices = np.unique(hash_rows(frame), return_index=True, return_inverse=True)
    if len(unique_indices) == len(frame):
        return None
    unique_rows = frame.iloc[unique_indices]
    match_rates = [
        np.square(column.value_counts(normalize=True, dropna=False)).sum() for _, column in unique_rows.items()
    ]
    limit = (1 - len(unique_rows) / len(frame)) / MIN_EXCESS
    return inverse_indices if len(unique_rows) * np.prod(match_rates) < limit else None


def join_partitions(first: Array, second: Array) -> Array:
    """Return one index for each row, shared by all rows that are linked through an index of `first` or of `second`."""
    from scipy.sparse import coo_array, csgraph

    node_count = first.max() + second.max() + 2
    links = coo_array((np.ones(len(first)), (first, second + first.max() + 1)), (node_count, node_count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][first], np.intp)
