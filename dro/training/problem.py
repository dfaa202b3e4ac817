"""What the trainer is given and what it hands back: plain arrays, which travel to any process."""

from collections.abc import Callable
from dataclasses import dataclass

from dro.data.inputs import Array, Inputs
from dro.objectives.catalogue import Setting
from dro.training.recipes import Recipe


@dataclass(frozen=True)
class Model:
    setting: Setting
    seed: int


@dataclass(frozen=True)
class Rows:
    inputs: Inputs
    targets: Array
    """Class numbers `[rows]`, or values `[rows, outputs]`."""


@dataclass(frozen=True)
class Problem:
    """One fold. It holds no test row's label, so none can influence a model."""

    train: Rows
    groups: Array
    """Each training row's group, numbered from 0 without gaps."""
    prior: Array
    validation: Rows
    judge: Callable[[Array], Array]
    """From the models' validation predictions to one merit each; higher is better."""
    test: Inputs
    outputs: int
    recipe: Recipe
    checkpoint_by_selection_score: bool = False
    """Keep every model's checkpoint with the best selection score, as the diagnosis paper's oracle does."""

    @property
    def sizes(self) -> tuple[int, ...]:
        return (self.train.inputs.width, *self.recipe.hidden, self.outputs)


Trained = dict[str, Array]
"""A stack's result. Every array has one row a model; docs/storage.md lists them."""


def weights_of(trained: Trained) -> dict[str, Array]:
    return {name: array for name, array in trained.items() if name.startswith(("weight_", "bias_"))}
