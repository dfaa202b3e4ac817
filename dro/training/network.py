"""Many small ReLU networks, held as `[models, in, out]` tensors and stepped together."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from dro.data.inputs import Array, Inputs
from dro.training.devices import product
from dro.training.layers import forward, rows_a_pass

Layers = list[tuple[Tensor, Tensor]]

DENSE_CELLS = 2**24
"""Inputs up to this size are made dense once; larger ones batch by batch."""


class Feed:
    """Encoded inputs on a device."""

    def __init__(self, inputs: Inputs, device: torch.device) -> None:
        if len(inputs) * inputs.width <= DENSE_CELLS:
            inputs = Inputs.of(inputs.dense())
        self.numbers, self.ones = (torch.tensor(a, device=device) for a in (inputs.numbers, inputs.ones))
        self.width = inputs.width

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Tensor) -> Tensor:
        """`[rows, width]`"""
        numbers = self.numbers.index_select(0, rows)
        if numbers.shape[1] == self.width:
            return numbers
        dense = torch.nn.functional.pad(numbers, (0, self.width + 1 - numbers.shape[1]))
        return dense.scatter_(1, self.ones.index_select(0, rows).long(), 1)[:, :-1]


def passes(layers: Layers, feed: Feed) -> Iterator[tuple[Tensor, Tensor]]:
    """Every model's outputs for every row, as (row numbers, outputs) in pieces of bounded size."""
    models, device = len(layers[0][0]), feed.numbers.device
    for rows in torch.arange(len(feed), device=device).split(rows_a_pass(layers, device.type)):
        yield rows, forward(layers, feed[rows].expand(models, -1, -1), product, torch.relu_)[0]


def to_arrays(layers: Layers) -> dict[str, Array]:
    return {
        f"{kind}_{depth}": tensor.cpu().numpy()
        for depth, layer in enumerate(layers)
        for kind, tensor in zip(("weight", "bias"), layer, strict=True)
    }


class Stack:
    """Networks in training. All weights are views of one buffer, so Adam is one kernel."""

    def __init__(self, sizes: Sequence[int], seeds: Sequence[int], deviation: float | None, like: Tensor) -> None:
        starts = {seed: _start(sizes, seed, deviation) for seed in set(seeds)}
        stacked = [np.stack(parts) for parts in zip(*(starts[seed] for seed in seeds), strict=True)]
        self._shapes = [part.shape for part in stacked]
        self._weights = like.new_tensor(np.concatenate([part.ravel() for part in stacked]))
        self._gradient, self._mean, self._square = (torch.zeros_like(self._weights) for _ in range(3))
        self._steps = torch.zeros((), device=like.device)
        self.layers, self._gradients = self._views(self._weights), self._views(self._gradient)

    def step(self, fed: list[Tensor], output_gradient: Tensor, learning_rate: Tensor) -> None:
        """One Adam step. Written out, back-propagation reuses its buffers and takes 30% less than autograd."""
        gradient = output_gradient.mT
        for depth in reversed(range(len(fed))):
            weight_gradient, bias_gradient = self._gradients[depth]
            product(fed[depth].mT, gradient, out=weight_gradient)
            torch.sum(gradient, 1, keepdim=True, out=bias_gradient)
            if depth:
                gradient = product(gradient, self.layers[depth][0].mT).mul_(fed[depth].sign_())
        adam(
            [self._weights],
            [self._gradient],
            [self._mean],
            [self._square],
            max_exp_avg_sqs=[],
            state_steps=[self._steps],
            fused=True,
            lr=learning_rate,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            weight_decay=0,
            amsgrad=False,
            maximize=False,
        )

    def snapshot(self) -> Layers:
        return self._views(self._weights.clone())

    def _views(self, buffer: Tensor) -> Layers:
        parts = buffer.split([int(np.prod(shape)) for shape in self._shapes])
        views = [part.view(shape) for part, shape in zip(parts, self._shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))


def _start(sizes: Sequence[int], seed: int, deviation: float | None) -> list[Array]:
    """One model's first weights and biases, from its seed alone and the same on every device."""
    random = np.random.default_rng([seed, 0])
    parts: list[Array] = []
    for fan_in, fan_out in pairwise(sizes):
        if deviation is None:
            parts += [random.uniform(-1, 1, (rows, fan_out)) / fan_in**0.5 for rows in (fan_in, 1)]
        else:
            parts += [random.normal(0, deviation, (fan_in, fan_out)), np.zeros((1, fan_out))]
    return parts
