"""A table's encoded inputs, compact until a batch needs them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Inputs:
    numbers: Array
    """`[rows, numbers]`: the first inputs."""
    ones: Array
    """`[rows, slots]`: which of the other inputs are 1 and not 0. A spare slot holds `width`."""
    width: int

    @classmethod
    def of(cls, numbers: Array) -> "Inputs":
        return cls(numbers, np.empty((len(numbers), 0), np.int16), numbers.shape[1])

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Array | slice) -> "Inputs":
        return Inputs(self.numbers[rows], self.ones[rows], self.width)

    def distinct(self, *beside: Array) -> tuple[Array, Array]:
        """One row of each kind, and each row's place among those. Rows also differ by the arrays `beside`."""
        parts = (np.ascontiguousarray(part).view(np.uint8) for part in (self.numbers, self.ones, *beside))
        cells = np.column_stack(list(parts))
        _, first, places = np.unique(cells.view(f"V{cells.shape[1]}").ravel(), return_index=True, return_inverse=True)
        return first, places

    def dense(self) -> Array:
        """`[rows, width]`"""
        dense = np.zeros((len(self), self.width + 1), self.numbers.dtype)
        dense[:, : self.numbers.shape[1]] = self.numbers
        np.put_along_axis(dense, self.ones, 1, axis=1)
        return dense[:, :-1]


def sample(rows: Array | int, most: int) -> Array:
    """At most `most` of the rows (or of that many), in order, and the same ones every time."""
    rows = np.arange(rows) if isinstance(rows, int) else rows
    return rows if len(rows) <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))
