import numpy as np

from dro.data.inputs import Inputs
from dro.evaluation.scores import Judge
from dro.objectives.catalogue import OBJECTIVES, checked_setting
from dro.training.problem import Model, Problem, Rows
from dro.training.recipes import Recipe


def problem(steps=50, *, dtype=np.float32, scale=1.0, regression=False, classes=3, rate=1e-2):
    """Three groups; the outcome is a noisy linear function of six inputs."""
    random = np.random.default_rng(0)
    numbers = random.normal(size=(900, 6))
    values = numbers @ random.normal(size=(6, classes)) + 0.3 * random.normal(size=(900, classes))
    targets = values.astype(dtype) if regression else values.argmax(1).astype(np.uint8)
    numbers[:, 0] *= scale
    inputs, groups = Inputs.of(numbers.astype(dtype)), np.arange(900) % 3
    return Problem(
        train=Rows(inputs[:600], targets[:600]),
        groups=groups[:600],
        prior=np.array([0.6, 0.3, 0.1]),
        validation=Rows(inputs[600:800], targets[600:800]),
        judge=Judge.of("worst_group", "mse" if regression else "accuracy", targets[600:800], groups[600:800]),
        test=inputs[800:],
        outputs=classes,
        recipe=Recipe((16, 8), rate, 40, steps),
    )


def model(objective, seed=0, **params):
    return Model(checked_setting(objective, params), seed)


EVERY_OBJECTIVE = [model(name, seed) for name in OBJECTIVES for seed in range(2)]
