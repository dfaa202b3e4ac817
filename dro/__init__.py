"""DRO Workbench: whom does a model fail, and does robust training help them?"""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dro.data.inspection import inspect
    from dro.errors import UserError
    from dro.estimators import RobustClassifier, RobustRegressor
    from dro.experiment import Experiment
    from dro.objectives.single import risk
    from dro.runs.api import predict, run

__all__ = ["Experiment", "RobustClassifier", "RobustRegressor", "UserError", "inspect", "predict", "risk", "run"]

# Loaded on first use, so that the dashboard paints before torch and scikit-learn are imported.
_HOMES = {
    "Experiment": "dro.experiment",
    "RobustClassifier": "dro.estimators",
    "RobustRegressor": "dro.estimators",
    "UserError": "dro.errors",
    "inspect": "dro.data.inspection",
    "predict": "dro.runs.api",
    "risk": "dro.objectives.single",
    "run": "dro.runs.api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dro' has no attribute {name!r}")
    return resolve_name(f"{_HOMES[name]}:{name}")
