"""What an objective receives and returns.

An objective is `function(batch, state, *, parameters) -> (risk, state)`. The risk is `[models]` and each
parameter `[models, 1]`. The state starts empty; a `"weights"` entry, `[models, groups]`, is recorded as the
weight that each group gets. No objective may read a tensor's value on the host: that would stall a GPU.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pkgutil import resolve_name

import torch
from torch import Tensor

from dro.objectives.catalogue import OBJECTIVES

State = dict[str, Tensor]
Risk = tuple[Tensor, State]
_UNUSED = torch.empty(0)


@dataclass(slots=True)
class Batch:
    """Objectives over rows need the losses alone."""

    losses: Tensor
    """`[models, rows]`"""
    outputs: Tensor = _UNUSED
    """`[models, outputs, rows]`"""
    targets: Tensor = _UNUSED
    """Class numbers `[models, 1, rows]`, or values `[models, outputs, rows]`."""
    groups: Tensor = _UNUSED
    """`[models, rows]`"""
    prior: Tensor = _UNUSED
    """`[groups]`"""
    progress: Tensor = _UNUSED
    """The share of training that is done, as a scalar."""


def function_of(objective: str) -> Callable[..., Risk]:
    function: Callable[..., Risk] = resolve_name(f"dro.objectives.{OBJECTIVES[objective].function}")
    return function


def row_losses(outputs: Tensor, targets: Tensor) -> Tensor:
    """Squared error for values, cross-entropy for class numbers: `[models, rows]`."""
    if targets.is_floating_point():
        return (outputs - targets).square().mean(1)
    return -outputs.log_softmax(1).gather(1, targets).squeeze(1)


def row_slopes(outputs: Tensor, targets: Tensor) -> Tensor:
    """The gradient of each row's loss in its outputs."""
    if targets.is_floating_point():
        return (outputs - targets) * (2 / outputs.shape[1])
    return outputs.softmax(1).scatter_add(1, targets, outputs.new_full(targets.shape, -1))
