"""The one training loop. One model is a stack of one."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from dro.data.inputs import Array
from dro.errors import is_out_of_memory
from dro.objectives.catalogue import OBJECTIVES
from dro.training.batches import stream
from dro.training.checkpoints import CheckpointTracker, targets_on
from dro.training.devices import accelerated, one_core, product
from dro.training.layers import forward
from dro.training.network import Feed, Stack
from dro.training.problem import Model, Problem, Trained
from dro.training.risks import Risks

Watcher = Callable[[float, dict[str, list[Array]]], None]
"""Told the share done and the curves so far, several times a second. It cancels by raising."""

STEPS_AT_A_TIME = 50


def train(problem: Problem, models: Sequence[Model], device: str, watch: Watcher | None = None) -> Trained:
    """Train the models as one stack, or as two halves if the device runs out of memory."""
    try:
        return _train(problem, models, torch.device(device), watch)
    except (RuntimeError, MemoryError) as error:
        if len(models) == 1 or not is_out_of_memory(error):
            raise
    middle = len(models) // 2
    first, second = (train(problem, half, device, watch) for half in (models[:middle], models[middle:]))
    return {name: np.concatenate([first[name], second[name]]) for name in first}


@one_core()
def _train(problem: Problem, models: Sequence[Model], device: torch.device, watch: Watcher | None) -> Trained:
    recipe, feed = problem.recipe, Feed(problem.train.inputs, device)
    targets = targets_on(device, problem.train.targets)
    stack = Stack(problem.sizes, [model.seed for model in models], recipe.start_deviation, like=feed.numbers)
    groups, prior = torch.tensor(problem.groups, device=device).long(), feed.numbers.new_tensor(problem.prior)
    settings = [model.setting for model in models]
    risks = Risks(settings, groups, prior)
    checkpoints = CheckpointTracker(problem, settings, stack, risks, device)

    def step(rows: Tensor, clock: Tensor) -> None:
        learning_rate, progress = clock.unbind()
        flat, shape = rows.view(-1), (*rows.shape, -1)
        outputs, fed = forward(stack.layers, feed[flat].view(shape), product, torch.relu_)
        wanted = targets.index_select(0, flat).view(shape).mT
        stack.step(fed, risks.gradient(outputs, wanted, rows, progress), learning_rate)

    draw, take_step = _batches(problem, models, device), accelerated(step, device)
    clocks = prior.new_tensor(np.stack([recipe.learning_rates(), np.arange(recipe.steps) / recipe.steps], 1))
    done = 0
    with torch.enable_grad():
        for checkpoint in recipe.checkpoints():
            for some in clocks[done:checkpoint].split(STEPS_AT_A_TIME):
                for rows, clock in zip(draw(len(some)), some, strict=True):
                    take_step(rows, clock)
                done += len(some)
                if done == checkpoint:
                    checkpoints.update_best(done, risks.take_group_weights())
                if watch:
                    watch(done / recipe.steps, checkpoints.curves)
    return checkpoints.result(problem.test)


def _batches(problem: Problem, models: Sequence[Model], device: torch.device) -> Callable[[int], Tensor]:
    """Gives the rows of the next steps, `[steps, models, rows]`. Models that share a stream share the work."""
    keys = [(OBJECTIVES[model.setting.objective].sampler, model.seed) for model in models]
    distinct, size = sorted(set(keys)), problem.recipe.batch_size
    streams = [stream(sampler, seed, problem.groups) for sampler, seed in distinct]
    stream_of_model = torch.tensor([distinct.index(key) for key in keys], device=device)

    def draw(steps: int) -> Tensor:
        rows = np.stack([rows_of(steps * size).reshape(steps, size) for rows_of in streams], 1)
        return torch.from_numpy(rows).to(device).index_select(1, stream_of_model)

    return draw
