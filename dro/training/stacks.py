"""Dividing models into stacks, and what they will cost."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, gcd

from dro.training.problem import Model
from dro.training.recipes import Recipe

STACK_BYTES = {"cpu": 12e6, "mps": 1e9, "cuda": 8e9}
"""On a CPU, about a core's share of the last cache."""
FEWEST_WORTH_A_CORE = 4


def divide(
    models: Sequence[Model], recipe: Recipe, width: int, outputs: int, *, device: str, slots: int, folds: int
) -> list[list[Model]]:
    """One fold's stacks: equal, sized for the device, and as many as keep `slots` processes busy."""
    activations = recipe.batch_size * (width + 2 * sum(recipe.hidden) + 3 * outputs)
    model_bytes = 4 * (activations + 4 * recipe.weights(width, outputs))
    count = ceil(len(models) * model_bytes / STACK_BYTES[device])
    multiple = slots // gcd(slots, folds) if folds < 2 * slots else 1
    count = max(count, min(ceil(count / multiple) * multiple, len(models) // FEWEST_WORTH_A_CORE))
    count = min(count, len(models))
    cuts = [len(models) * n // count for n in range(count + 1)]
    return [list(models[start:stop]) for start, stop in pairwise(cuts)]


def core_seconds(recipe: Recipe, width: int, outputs: int, *, models: int, scored_rows: int) -> float:
    """A rough cost on one CPU core, from constants fitted to the benchmarks."""
    weights = recipe.weights(width, outputs)
    a_step = weights * (recipe.batch_size * 7e-11 + 6e-10) + recipe.batch_size * 1e-7
    return recipe.steps * (2.5e-4 + models * a_step) + models * scored_rows * (weights * 2.5e-11 + 6e-8)
