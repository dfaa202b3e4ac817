"""The objectives over rows, for one model in somebody else's training loop."""

import torch
from torch import Tensor

from dro.errors import UserError
from dro.objectives.batch import Batch, function_of
from dro.objectives.catalogue import checked_objective, checked_setting


def risk(losses: Tensor, objective: str, **params: float) -> Tensor:
    """The differentiable risk of a vector of per-row losses, such as `risk(losses, "cvar", alpha=0.5)`."""
    if checked_objective(objective).sampler != "shuffled":
        raise UserError(f"{objective} needs groups: use dro.RobustClassifier or dro.RobustRegressor.")
    if losses.ndim != 1 or not len(losses):
        raise UserError(f"Give one loss a row (reduction='none'), not the shape {tuple(losses.shape)}.")
    losses = losses.to(torch.promote_types(losses.dtype, torch.float32))
    setting = checked_setting(objective, params)
    tensors = {name: losses.new_full((1, 1), value) for name, value in setting.params.items()}
    risks, _ = function_of(objective)(Batch(losses.unsqueeze(0)), {}, **tensors)
    return risks.squeeze(0)
