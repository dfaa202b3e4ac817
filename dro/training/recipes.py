"""Recipes: the network, the optimiser's schedule and the batches."""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil
from typing import Literal

import numpy as np

from dro.data.inputs import Array
from dro.experiment import Training

CHECKPOINTS = 12


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...]
    learning_rate: float
    batch_size: int
    steps: int
    schedule: Literal["cosine", "constant", "halving"] = "constant"
    halve_every: float = 0
    """Steps between halvings of the learning rate."""
    start_deviation: float | None = None
    """Normal weights of this deviation and zero biases, in place of torch's usual start."""

    def learning_rates(self) -> Array:
        steps = np.arange(self.steps)
        if self.schedule == "cosine":
            return np.asarray(self.learning_rate * (1 + np.cos(np.pi * steps / self.steps)) / 2)
        halvings = steps // self.halve_every if self.schedule == "halving" else np.zeros(self.steps)
        return self.learning_rate * 0.5**halvings

    def checkpoints(self) -> list[int]:
        """Closer together early on, where a small table's best model lies."""
        return sorted({ceil(self.steps * (n / CHECKPOINTS) ** 2) for n in range(1, CHECKPOINTS + 1)})

    def weights(self, inputs: int, outputs: int) -> int:
        return sum((a + 1) * b for a, b in pairwise((inputs, *self.hidden, outputs)))


def recipe_for(training: Training, paper: str | None, *, rows: int, width: int, groups: int) -> Recipe:
    """The recipe for `rows` training rows of `width` encoded inputs; `paper` names the data set's own."""
    if training.recipe == "default":
        size = max(1.0, rows / 50_000) * max(1.0, width / 250)
        recipe = Recipe((64, 32), 1e-2, 256, min(4_000, round(400 * size**0.5)), "cosine")
        epochs = None
    elif paper == "diagnosis":
        recipe, epochs = Recipe((64, 32), 1e-3, 32, 0), 50
    else:
        assert paper, "`Study.check` refuses this."
        recipe = Recipe((512, 512, 512), 3e-5, 10 * groups, 0, "halving", start_deviation=0.01)
        epochs = 20 if paper == "graph-short" else 300
    batch_size = min(training.batch_size or recipe.batch_size, rows)
    epochs = training.epochs or epochs
    return replace(
        recipe,
        hidden=recipe.hidden if training.hidden is None else training.hidden,
        learning_rate=training.learning_rate or recipe.learning_rate,
        batch_size=batch_size,
        steps=ceil(epochs * rows / batch_size) if epochs else recipe.steps,
        halve_every=100 * rows / batch_size,
    )
