"""A forward pass through many networks at once: on tensors in training, and on NumPy arrays once they are stored.

So whatever only predicts, as the pages and `dro predict` do, never waits for torch to load.
"""

from collections.abc import Callable

import numpy as np

from dro.data.inputs import Array, Inputs
from dro.objectives.ranks import Values

PASS_CELLS = {"cpu": 2**20, "cuda": 2**27, "mps": 2**24}
"""The activations that one prediction pass may hold: on a CPU, few enough to stay in the cache."""


def forward(
    layers: list[tuple[Values, Values]],
    inputs: Values,
    product: Callable[[Values, Values], Values],
    rectify: Callable[[Values], Values],
) -> tuple[Values, list[Values]]:
    """Outputs `[models, outputs, rows]` for inputs `[models, rows, width]`, and what each layer was fed.

    Weights are `[models, in, out]` and biases `[models, 1, out]`.
    """
    fed = [inputs]
    for weight, bias in layers[:-1]:
        hidden = product(fed[-1], weight)
        hidden += bias
        fed.append(rectify(hidden))
    weight, bias = layers[-1]
    outputs = product(weight.mT, fed[-1].mT)  # With rows last, the softmax over a few classes vectorises.
    outputs += bias.mT
    return outputs, fed


def rows_a_pass(layers: list[tuple[Values, Values]], device: str) -> int:
    models, width, _ = layers[0][0].shape
    return max(64, PASS_CELLS[device] // int(width + models * max(weight.shape[2] for weight, _ in layers)))


def mean_outputs(weights: dict[str, Array], inputs: Inputs, *, softmax: bool = False) -> Array:
    """The mean over stored models of their outputs or probabilities: `[rows, outputs]`."""
    layers = [(weights[f"weight_{depth}"], weights[f"bias_{depth}"]) for depth in range(len(weights) // 2)]
    means, step = np.empty((len(inputs), layers[-1][0].shape[2]), layers[-1][0].dtype), rows_a_pass(layers, "cpu")
    for start in range(0, len(inputs), step):
        outputs, _ = forward(layers, inputs[start : start + step].dense(), np.matmul, lambda x: np.maximum(x, 0, out=x))
        if softmax:
            outputs = np.exp(outputs - outputs.max(1, keepdims=True))
            outputs /= outputs.sum(1, keepdims=True)
        means[start : start + step] = outputs.mean(0).T
    return means


def compute_row_losses(weights: dict[str, Array], inputs: Inputs, targets: Array) -> Array:
    """Return the mean model's loss for each row. `targets` is class indices `[row_count]`, or scaled outcomes."""
    if targets.ndim == 1:
        return np.asarray(-log_probabilities(weights, inputs)[np.arange(len(targets)), targets])
    return np.asarray(np.square(mean_outputs(weights, inputs) - targets).mean(1))


def log_probabilities(weights: dict[str, Array], inputs: Inputs) -> Array:
    logs: Array = np.log(mean_outputs(weights, inputs, softmax=True).clip(1e-12))
    return logs
