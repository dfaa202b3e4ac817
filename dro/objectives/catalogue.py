"""Every objective and its parameters. Widgets, validation, docs and the shared tests all read this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from dro.errors import UserError, unknown

Sampler = Literal["shuffled", "balanced"]
WARM_UP_SHARE = 0.25
"""The share of training before the IRM and REx penalties start."""


@dataclass(frozen=True)
class Parameter:
    help: str
    default: tuple[float, ...]
    sweep: tuple[float, ...]
    """The values that "Find the best for me" tries."""
    range: str
    allows: Callable[[float], bool]
    baseline_value: float = 0.0
    """The value at which the objective is simplest: ERM for alpha and eps, and no penalty for the others."""


@dataclass(frozen=True)
class Objective:
    label: str
    help: str
    function: str
    """`module:name` within this package; named, not imported, to keep torch out of the dashboard."""
    sampler: Sampler = "shuffled"
    parameters: tuple[str, ...] = ()
    needs_prior: bool = False
    warm_up_share: float = 0.0
    """The share of training that passes before its penalty starts."""


def _weight(help: str, default: float, sweep: tuple[float, ...]) -> Parameter:
    return Parameter(help, (default,), sweep, "from 0 to 1,000,000", lambda value: 0 <= value <= 1e6)


PARAMETERS = {
    "alpha": Parameter(
        "The share of hardest rows to care about: 1 is ordinary training, and smaller is more robust.",
        (0.5, 0.7, 0.9),
        (0.3, 0.5, 0.7, 0.9),
        "above 0 and at most 1",
        lambda value: 0 < value <= 1,
        baseline_value=1.0,
    ),
    "eps": Parameter(
        "The share of rows with the very largest losses to ignore as outliers.",
        (0.01,),
        (0.01, 0.1),
        "at least 0 and under 0.5",
        lambda value: 0 <= value < 0.5,
    ),
    "step": _weight("How fast weight moves to the groups with the highest loss.", 0.01, (0.01, 0.1)),
    "irm_weight": _weight("How strongly one predictor must suit every group at once.", 100, (1, 100)),
    "rex_weight": _weight("How strongly the groups' losses are pulled together.", 10, (1, 10)),
    "sd_weight": _weight("How strongly confident outputs are held back.", 0.1, (0.01, 0.1)),
    "tau": Parameter(
        "The share of the graph prior that may move to the worst group: 0 trusts the graph fully.",
        (0.05,),
        (0.05, 0.3),
        "from 0 to 1",
        lambda value: 0 <= value <= 1,
    ),
}

OBJECTIVES = {
    "erm": Objective("ERM", "Ordinary training: every row counts the same.", "rows:erm"),
    "cvar": Objective("CVaR", "Trains on the hardest share of the rows.", "rows:cvar", parameters=("alpha",)),
    "cvar_doro": Objective(
        "CVaR-DORO", "CVaR after dropping likely outliers.", "rows:cvar", parameters=("alpha", "eps")
    ),
    "chi2": Objective("χ²", "Weights each row by how hard it is.", "rows:chi2", parameters=("alpha",)),
    "chi2_doro": Objective("χ²-DORO", "χ² after dropping likely outliers.", "rows:chi2", parameters=("alpha", "eps")),
    "balanced": Objective("Balanced", "Every group counts the same, whatever its size.", "groups:balanced", "balanced"),
    "group_dro": Objective(
        "Group DRO", "Keeps moving weight to the worst groups.", "groups:group_dro", "balanced", ("step",)
    ),
    "irm": Objective(
        "IRM",
        "Seeks one predictor that is best for every group.",
        "groups:irm",
        "balanced",
        ("irm_weight",),
        warm_up_share=WARM_UP_SHARE,
    ),
    "rex": Objective(
        "REx", "Evens out the groups' losses.", "groups:rex", "balanced", ("rex_weight",), warm_up_share=WARM_UP_SHARE
    ),
    "sd": Objective("SD", "Discourages leaning on one easy clue.", "groups:sd", "balanced", ("sd_weight",)),
    "graph_dro": Objective(
        "Graph DRO",
        "Weights groups by how central they are in the graph, with a margin for the worst.",
        "groups:graph_dro",
        "balanced",
        ("tau",),
        needs_prior=True,
    ),
}


@dataclass(frozen=True)
class Setting:
    """An objective with one value for each of its parameters, in the catalogue's order."""

    objective: str
    values: tuple[float, ...] = ()

    @property
    def params(self) -> dict[str, float]:
        return dict(zip(OBJECTIVES[self.objective].parameters, self.values, strict=True))

    @property
    def complexity(self) -> tuple[float, ...]:
        """A sort key that puts the setting nearest to its objective's baseline first."""
        return tuple(abs(value - PARAMETERS[name].baseline_value) for name, value in self.params.items())

    @property
    def description(self) -> str:
        return ", ".join(f"{name} {value:g}" for name, value in self.params.items())

    @property
    def label(self) -> str:
        label = OBJECTIVES[self.objective].label
        return f"{label} ({self.description})" if self.values else label


def checked_objective(name: str) -> Objective:
    if name not in OBJECTIVES:
        raise unknown("objective", name, OBJECTIVES)
    return OBJECTIVES[name]


def checked_value(name: str, value: float) -> float:
    if not PARAMETERS[name].allows(value):
        raise UserError(f"{name} must be {PARAMETERS[name].range}, not {value:g}.")
    return value


def checked_setting(objective: str, params: dict[str, float]) -> Setting:
    """One setting from a caller's keywords; a parameter left out takes its first default."""
    names = checked_objective(objective).parameters
    for name in params.keys() - set(names):
        raise UserError(f"{objective} has no parameter {name!r}; it takes {', '.join(names) or 'none'}.")
    values = (checked_value(name, params.get(name, PARAMETERS[name].default[0])) for name in names)
    return Setting(objective, tuple(values))


def obstacle(objective: str, *, training_groups: int) -> str | None:
    """Why an objective cannot apply, if it cannot."""
    if OBJECTIVES[objective].sampler == "balanced" and training_groups < 2:
        return f"{OBJECTIVES[objective].label} weighs training groups against each other, and there is only one."
    return None
