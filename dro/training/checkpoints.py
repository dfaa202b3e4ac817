"""Scoring a stack on validation rows, and keeping each model's best weights."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from dro.data.inputs import Array, Inputs, sample
from dro.objectives.batch import row_losses
from dro.objectives.catalogue import OBJECTIVES, Setting
from dro.training.network import Feed, Stack, passes, to_arrays
from dro.training.problem import Problem, Trained
from dro.training.risks import Risks

MAX_RISK_ROW_COUNT = 10_000
"""A risk sorts its losses at every checkpoint. All checkpoints share the sample, so its noise mostly cancels."""


def targets_on(device: torch.device, targets: Array) -> Tensor:
    """`[rows, 1]` class numbers or `[rows, outputs]` values."""
    tensor = torch.tensor(targets, device=device)
    return tensor if tensor.is_floating_point() else tensor.long().unsqueeze(1)


class CheckpointTracker:
    """Keeps each model's best checkpoint on validation rows; ties go to the lower mean loss.

    An objective over rows minimises its own risk, which needs no group label. An objective over groups maximises the
    selection score. No checkpoint within an objective's warm-up counts.
    Equal rows, which are common where inputs are few or categories, are predicted once.
    """

    def __init__(
        self, problem: Problem, settings: Sequence[Setting], stack: Stack, risks: Risks, device: torch.device
    ) -> None:
        self._problem, self._stack, self._risks, self._device = problem, stack, risks, device
        objectives = [OBJECTIVES[setting.objective] for setting in settings]
        self._is_over_groups = np.array([objective.sampler == "balanced" for objective in objectives])
        self._warm_up_steps = np.array([objective.warm_up_share for objective in objectives]) * problem.recipe.steps
        inputs, targets = problem.validation.inputs, problem.validation.targets
        unique_indices, self._inverse_indices = inputs.distinct(targets.reshape(len(targets), -1))
        self._feed, self._targets = Feed(inputs[unique_indices], device), targets_on(device, targets[unique_indices])
        self._row_shares = self._feed.numbers.new_tensor(np.bincount(self._inverse_indices) / len(inputs))
        self._risk_indices = torch.tensor(self._inverse_indices[sample(len(inputs), MAX_RISK_ROW_COUNT)], device=device)
        self._layers = stack.snapshot()
        self._best: Trained = {}
        self._best_criterion = np.full(len(settings), -np.inf)
        self.curves: dict[str, list[Array]] = {"step": [], "merit": [], "loss": [], "weights": []}

    def update_best(self, step: int, group_weights: Tensor) -> None:
        """Score the weights after `step` steps. `group_weights` is `[model_count, group_count]`."""
        current, criterion = self._validate()
        current["step"] = np.full(len(criterion), step)
        for name, value in (current | {"weights": group_weights.cpu().numpy()}).items():
            if name in self.curves:
                self.curves[name].append(value.copy())
        criterion = np.where((step > self._warm_up_steps) & ~np.isnan(criterion), criterion, -np.inf)
        best = self._best = self._best or current
        is_best_in_warm_up = best["step"] <= self._warm_up_steps
        is_tied = (criterion == self._best_criterion) & ((current["loss"] <= best["loss"]) | is_best_in_warm_up)
        improved = np.flatnonzero((criterion > self._best_criterion) | is_tied)
        self._best_criterion[improved] = criterion[improved]
        for name in best:
            best[name][improved] = current[name][improved]
        model_indices = torch.tensor(improved, device=self._device)
        for best_layer, current_layer in zip(self._layers, self._stack.layers, strict=True):
            for best_tensor, current_tensor in zip(best_layer, current_layer, strict=True):
                best_tensor[model_indices] = current_tensor[model_indices]

    def result(self, test: Inputs) -> Trained:
        curves = {f"curve_{name}": np.stack(values, 1) for name, values in self.curves.items()}
        first, places = test.distinct()
        pieces = [self._predictions(outputs) for _, outputs in passes(self._layers, Feed(test[first], self._device))]
        outcome = {
            "test": torch.cat(pieces, 1).cpu().numpy().take(places, 1),
            "diverged": ~np.isfinite(curves["curve_loss"]).all(1),
        }
        return self._best | curves | outcome | to_arrays(self._layers)

    def _validate(self) -> tuple[Trained, Array]:
        """Return the current validation arrays, and the checkpoint criterion `[model_count]`; higher is better."""
        predictions, loss_parts, confidences = [], [], []
        for row_indices, outputs in passes(self._stack.layers, self._feed):
            targets = self._targets[row_indices].T.expand(len(outputs), -1, -1)
            predictions.append(self._predictions(outputs))
            loss_parts.append(row_losses(outputs, targets))
            confidences.append(outputs.softmax(1).amax(1))
        losses = torch.cat(loss_parts, 1)
        current = {
            "validation": torch.cat(predictions, 1).cpu().numpy().take(self._inverse_indices, 1),
            "loss": (losses * self._row_shares).sum(1).cpu().numpy(),
            "confidence": (torch.cat(confidences, 1) * self._row_shares).sum(1).cpu().numpy(),
        }
        current["merit"] = np.nan_to_num(self._problem.judge(current["validation"]), nan=-np.inf, neginf=-np.inf)
        if self._problem.checkpoint_by_selection_score:
            return current, current["merit"]
        row_risks = self._risks.compute_row_risks(losses[:, self._risk_indices]).cpu().numpy()
        return current, np.where(self._is_over_groups, current["merit"], -row_risks)

    def _predictions(self, outputs: Tensor) -> Tensor:
        """Values `[models, rows, outputs]`; of two classes the second's probability; else the class."""
        if self._targets.is_floating_point():
            return outputs.mT
        if outputs.shape[1] == 2:
            return outputs.softmax(1)[:, 1]
        if not outputs.numel():
            return outputs.argmax(1)
        # Pooling finds the largest along this axis several times faster than argmax does.
        _, where = torch.nn.functional.max_pool1d(outputs.mT, outputs.shape[1], return_indices=True)
        return where.squeeze(2).to(torch.uint8)
