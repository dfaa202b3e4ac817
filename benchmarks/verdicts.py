"""Is the verdict calibrated? Simulated studies in which the truth is known."""

import numpy as np

from benchmarks import failures
from dro.evaluation.comparison import Comparison
from dro.evaluation.methods import Method
from dro.groups.grouping import Grouping

ACCURACY = 0.75
DISAGREEMENT = 0.15
SEED_SPREAD = 0.01
SEEDS = 5
OBJECTIVES = ("cvar", "cvar_doro", "chi2", "chi2_doro")


def study(seed, *, gain=0.0, groups=4, rows=2_000, objectives=1, settings=1):
    """Every group is equally hard, which is the worst case for a worst-group score."""
    random, size = np.random.default_rng(seed), 2 * groups * rows
    grouping = Grouping(np.arange(size) % groups, tuple(map(str, range(groups))))
    erm, validation = random.random(size) < ACCURACY, np.arange(size) < size // 2

    def seeded(right):
        shifts = random.normal(0, SEED_SPREAD, (SEEDS, 1))
        flips = random.random((SEEDS, size)) < np.where(right, -shifts / right.mean(), shifts / (1 - right.mean()))
        return right ^ flips

    def rival():
        lost, won = (DISAGREEMENT - gain) / 2 / ACCURACY, (DISAGREEMENT + gain) / 2 / (1 - ACCURACY)
        return seeded(erm ^ (random.random(size) < np.where(erm, lost, won)))

    def merit(right):
        return right[:, validation].reshape(SEEDS, rows, groups).mean(1).min(1).mean()

    chosen = {"erm": seeded(erm)} | {
        name: max((rival() for _ in range(settings)), key=merit) for name in OBJECTIVES[:objectives]
    }
    methods = [
        Method(name, name, right[:, ~validation].view(np.uint8), tuple(range(SEEDS)), swept=settings > 1)
        for name, right in chosen.items()
    ]
    return Comparison(methods, "accuracy", np.ones(size // 2, np.uint8), grouping.of(~validation))


def share_claimed(studies, verdicts=("better", "worse"), **design):
    """The share of studies in which any objective gets one of the verdicts."""
    found = (study(seed, **design).versus_erm.values() for seed in range(studies))
    return np.mean([any(each.verdict in verdicts for each in differences) for differences in found])


def measure():
    designs = {
        "one group": {"groups": 1},
        "four groups": {},
        "twenty groups of 100 rows": {"groups": 20, "rows": 100},
        "four objectives": {"objectives": 4},
        "after a 20-value sweep": {"settings": 20},
        "one group, after a 20-value sweep": {"groups": 1, "settings": 20},
    }
    for name, design in designs.items():
        yield f"False claims in 1,000 studies, {name}", f"{share_claimed(1_000, **design):.1%}"
    for name in ("one group", "four groups", "after a 20-value sweep"):
        yield (
            f"A true 5-point gain is found, {name}",
            f"{share_claimed(1_000, ('better',), gain=0.05, **designs[name]):.1%}",
        )
    yield from failures.measure_simulated()
    yield from failures.measure_trained()
