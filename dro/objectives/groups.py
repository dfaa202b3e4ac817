"""Objectives over groups. L is the vector of mean losses of the groups that are in the batch."""

import torch
from torch import Tensor

from dro.objectives.batch import Batch, Risk, State, row_slopes
from dro.objectives.catalogue import WARM_UP_SHARE


def balanced(batch: Batch, state: State) -> Risk:
    """The mean of L."""
    means, present = _group_means(batch, batch.losses)
    return _expectation(means, present), state


def group_dro(batch: Batch, state: State, *, step: Tensor) -> Risk:
    """q . L after q <- q exp(step L), normalised. `step` = 0 is `balanced`; absent groups keep their weight."""
    means, present = _group_means(batch, batch.losses)
    before = state["log_weights"] if state else torch.zeros_like(present).log_softmax(1)
    absent = present == 0
    within = (before + step * means.detach()).masked_fill(absent, -torch.inf).log_softmax(1)
    after = before.where(absent, within + before.masked_fill(absent, -torch.inf).logsumexp(1, keepdim=True))
    return (within.exp() * means).sum(1), {"log_weights": after, "weights": after.exp()}


def irm(batch: Batch, state: State, *, irm_weight: Tensor) -> Risk:
    """The mean of L plus the mean squared slope of L in a factor that scales the outputs."""
    slopes, present = _group_means(batch, (row_slopes(batch.outputs, batch.targets) * batch.outputs).sum(1))
    return _penalised(batch, _expectation(slopes.square(), present), irm_weight), state


def rex(batch: Batch, state: State, *, rex_weight: Tensor) -> Risk:
    """The mean of L plus its variance."""
    means, present = _group_means(batch, batch.losses)
    variance = _expectation((means - _expectation(means, present).unsqueeze(1)).square(), present)
    return _penalised(batch, variance, rex_weight), state


def sd(batch: Batch, state: State, *, sd_weight: Tensor) -> Risk:
    """The mean of L plus half the mean squared output."""
    risk, _ = balanced(batch, state)
    return risk + sd_weight.squeeze(1) / 2 * batch.outputs.square().mean((1, 2)), state


def graph_dro(batch: Batch, state: State, *, tau: Tensor) -> Risk:
    """The largest q . L over q within total variation `tau` of the prior.

    Mass moves from the lowest losses to the highest. `tau` = 0 is the prior and 1 the worst group.
    """
    means, present = _group_means(batch, batch.losses)
    prior = batch.prior.clamp(min=1e-30) * present
    order = means.detach().masked_fill(present == 0, -torch.inf).argsort(1)
    mass = (prior / prior.sum(1, keepdim=True)).gather(1, order)
    ranked = (mass.cumsum(1) - tau).clamp(min=0).minimum(mass)
    ranked[:, -1] += 1 - ranked.sum(1)
    weights = torch.empty_like(ranked).scatter_(1, order, ranked)
    return (weights * means).sum(1), {"weights": weights}


def _group_means(batch: Batch, values: Tensor) -> tuple[Tensor, Tensor]:
    """Each group's mean value, and 1 or 0 for whether it is in the batch: both `[models, groups]`."""
    zeros = values.new_zeros(len(values), len(batch.prior))
    counts = zeros.scatter_add(1, batch.groups, torch.ones_like(values))
    return zeros.scatter_add(1, batch.groups, values) / counts.clamp(min=1), counts.clamp(max=1)


def _expectation(values: Tensor, present: Tensor) -> Tensor:
    return (values * present).sum(1) / present.sum(1)


def _penalised(batch: Batch, penalty: Tensor, weight: Tensor) -> Tensor:
    risk, _ = balanced(batch, {})
    return risk + weight.squeeze(1) * (batch.progress >= WARM_UP_SHARE) * penalty
