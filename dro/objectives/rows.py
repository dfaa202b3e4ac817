"""Objectives over rows, which need no group labels.

Each robust risk is the largest weighted mean of the losses over a set of weights. The best weights have a
closed form in the sorted losses, and holding them fixed gives the exact gradient. What depends only on the
parameters and the batch size is worked out once and kept in the state.
"""

import torch
from torch import Tensor

from dro.objectives.batch import Batch, Risk, State
from dro.objectives.ranks import chi2_constants, chi2_weights, cvar_weights, kept_mass


def erm(batch: Batch, state: State) -> Risk:
    """The mean loss."""
    return batch.losses.mean(1), state


def cvar(batch: Batch, state: State, *, alpha: Tensor, eps: Tensor | float = 0.0) -> Risk:
    """The mean of the worst share `alpha` of what is left after dropping the worst share `eps`.

    `alpha` = 1 with `eps` = 0 is the mean; as `alpha` falls to 0 it is the largest loss left.
    """
    state = state or {"tail": cvar_weights(_kept(batch.losses, eps), alpha)}
    _, order = batch.losses.detach().sort(descending=True)
    return _weighted(batch.losses, order, state["tail"]), state


def chi2(batch: Batch, state: State, *, alpha: Tensor, eps: Tensor | float = 0.0) -> Risk:
    """min over eta of C sqrt(E (loss - eta)+^2) + eta with C^2 = 1 + (1/alpha - 1)^2, after dropping `eps`.

    `alpha` = 1 is the mean.
    """
    state = state or chi2_constants(_kept(batch.losses, eps), alpha)
    ranked, order = batch.losses.detach().sort(descending=True)
    weights = chi2_weights(ranked, state, lambda values, places, axis: values.gather(axis, places))
    return _weighted(batch.losses, order, weights), state


def _kept(losses: Tensor, eps: Tensor | float) -> Tensor:
    models, rows = losses.shape
    return kept_mass(torch.arange(rows + 1, dtype=losses.dtype, device=losses.device).expand(models, -1), eps)


def _weighted(losses: Tensor, order: Tensor, weights_by_rank: Tensor) -> Tensor:
    weights = torch.empty_like(weights_by_rank).scatter_(1, order, weights_by_rank)
    return (losses * weights).sum(1)
