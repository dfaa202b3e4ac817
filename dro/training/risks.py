"""Gives each model of a stack its own objective."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import torch
from torch import Tensor

from dro.objectives.batch import Batch, Risk, State, function_of, row_losses
from dro.objectives.catalogue import OBJECTIVES, Setting


@dataclass
class _Share:
    """Neighbouring models whose objectives have the same function."""

    models: slice
    function: Callable[..., Risk]
    parameters: dict[str, Tensor]
    over_groups: bool
    state: State = field(default_factory=dict)


class Risks:
    def __init__(self, settings: Sequence[Setting], groups: Tensor, prior: Tensor) -> None:
        self._groups, self._prior = groups, prior
        self._shares: list[_Share] = []
        self._weight_sums = prior.new_zeros(len(settings), len(prior))
        self._ones = prior.new_ones(len(settings))
        start = 0
        # A DORO form shares its function with the plain one, whose missing eps takes the function's default.
        for function, run in groupby(settings, key=lambda setting: function_of(setting.objective)):
            members = list(run)
            values = [(function.__kwdefaults__ or {}) | setting.params for setting in members]
            parameters = {name: prior.new_tensor([[each[name]] for each in values]) for name in values[0]}
            models, sampler = slice(start, start := start + len(members)), OBJECTIVES[members[0].objective].sampler
            self._shares.append(_Share(models, function, parameters, sampler == "balanced"))

    def gradient(self, outputs: Tensor, targets: Tensor, rows: Tensor, progress: Tensor) -> Tensor:
        """The gradient of each model's risk in its outputs, `[models, outputs, rows]`."""
        losses = row_losses(outputs.requires_grad_(), targets)
        parts = losses.split([s.models.stop - s.models.start for s in self._shares]) if self._shares[1:] else [losses]
        risks = []
        for share, part in zip(self._shares, parts, strict=True):
            batch, models = Batch(part), share.models
            if share.over_groups:
                groups = self._groups[rows[models]]
                batch = Batch(part, outputs[models], targets[models], groups, self._prior, progress)
            risk, state = share.function(batch, share.state, **share.parameters)
            risks.append(risk)
            self._keep(share, state)
        return torch.autograd.grad(torch.cat(risks) if risks[1:] else risks[0], outputs, self._ones)[0]

    def compute_row_risks(self, losses: Tensor) -> Tensor:
        """Return each model's risk of `losses` `[model_count, row_count]`; NaN for an objective over groups."""
        risks = losses.new_full((len(losses),), torch.nan)
        for share in self._shares:
            if not share.over_groups:
                risks[share.models] = share.function(Batch(losses[share.models]), {}, **share.parameters)[0]
        return risks

    def take_group_weights(self) -> Tensor:
        """Each group's mean weight since the last call, `[models, groups]`; NaN where none is learned."""
        weights = self._weight_sums / self._weight_sums.sum(1, keepdim=True)
        self._weight_sums.zero_()
        return weights

    def _keep(self, share: _Share, state: State) -> None:
        if not share.state:
            share.state = state
        elif state is not share.state:
            for name, tensor in state.items():  # In place, because a CUDA graph replays fixed addresses.
                share.state[name].copy_(tensor)
        if "weights" in state:
            self._weight_sums[share.models] += state["weights"]
