"""The plain one-model loop, written from the diagnosis paper's formulas.

It is the baseline of the speed benchmark and the oracle of the trainer's tests, so it shares no code with `dro`.
"""

from itertools import pairwise
from math import floor, sqrt

import numpy as np
import torch
from scipy.optimize import brent
from torch import nn


def network(sizes):
    layers = [layer for a, b in pairwise(sizes) for layer in (nn.Linear(a, b), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def risk(losses, objective, alpha=1.0, eps=0.0, tolerance=1.48e-8):
    """The paper's risks, which round both row counts down."""
    if objective == "erm":
        return losses.mean()
    rows = len(losses)
    if objective.endswith("doro") or objective == "cvar":
        losses = losses.sort(descending=True).values
    dropped = floor(eps * rows + 1e-9)
    if objective.startswith("cvar"):
        end = floor((eps + alpha * (1 - eps)) * rows + 1e-9)
        return losses[dropped : max(end, dropped + 1)].mean()
    kept = losses[dropped:]
    radius = sqrt(1 + (1 / alpha - 1) ** 2)
    values = kept.detach().cpu().numpy().astype(np.float64)
    eta = brent(
        lambda eta: radius * np.sqrt(np.mean(np.maximum(values - eta, 0) ** 2)) + eta,
        brack=(values.min() - 1, values.max()),
        tol=tolerance,
    )
    excess = (kept - eta).relu().square().mean()
    return radius * excess.sqrt() + eta if excess > 1e-14 else kept.max()


def train(model, batches, objective, learning_rate=1e-3, **params):
    optimiser = torch.optim.Adam(model.parameters(), lr=learning_rate)
    for inputs, labels in batches:
        losses = nn.functional.cross_entropy(model(inputs), labels, reduction="none")
        optimiser.zero_grad()
        risk(losses, objective, **params).backward()
        optimiser.step()
