"""Which rows each step trains on. A model's batches depend on its seed and its sampler alone."""

from collections.abc import Callable

import numpy as np

from dro.data.inputs import Array
from dro.objectives.catalogue import Sampler

Draw = Callable[[int], Array]
"""Gives the next so many rows of an endless stream."""


def stream(sampler: Sampler, seed: int, groups: Array) -> Draw:
    """`shuffled` goes through the rows epoch by epoch; `balanced` takes a row from each group in turn."""
    random = np.random.default_rng([seed, 1])
    if sampler == "shuffled":
        return _epochs(np.arange(len(groups)), random)
    sizes = np.bincount(groups)
    rows, starts = np.argsort(groups, kind="stable"), sizes.cumsum() - sizes
    turns = _epochs(np.arange(len(sizes)), np.random.default_rng([seed, 2]))

    def draw(count: int) -> Array:
        chosen = turns(count)
        drawn: Array = rows[starts[chosen] + (random.random(count) * sizes[chosen]).astype(np.intp)]
        return drawn

    return draw


def _epochs(items: Array, random: np.random.Generator) -> Draw:
    waiting = items[:0]

    def draw(count: int) -> Array:
        nonlocal waiting
        if count > len(waiting):
            epochs = np.tile(items, (-((len(waiting) - count) // len(items)), 1))
            waiting = np.concatenate([waiting, random.permuted(epochs, axis=1).ravel()])
        drawn, waiting = waiting[:count], waiting[count:]
        return drawn

    return draw
