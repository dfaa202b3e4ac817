"""One experiment at several levels of label noise."""

import pandas as pd

from dro.experiment import Experiment
from dro.runs.store import Run
from dro.runs.views.comparisons import groups_use_target
from dro.runs.views.results import Results
from dro.runs.views.summary import load_summary

LEVELS = (0.0, 0.1, 0.2, 0.3, 0.4)


def applies(results: Results) -> bool:
    return bool(results.material.classes) and not groups_use_target(results)


def at_each_level(experiment: Experiment) -> dict[float, Experiment]:
    levels = sorted({*LEVELS, experiment.data.label_noise})
    return {level: experiment.changed(data={"label_noise": level}) for level in levels}


def scores(finished: dict[float, Run], score: str) -> pd.DataFrame:
    """One row a level and one column an objective. `score` is `overall` or `worst_group`."""
    found = {
        f"{level:.0%}": {entry["objective"]: entry[score] for entry in load_summary(run)["chosen"]}
        for level, run in finished.items()
    }
    return pd.DataFrame(found).T
