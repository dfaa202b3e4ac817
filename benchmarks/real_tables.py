"""Experiments on real two-class tables. Those that are not in `DRO_DATA` are skipped."""

from dro.data.catalogue import DATASETS
from dro.experiment import Experiment, preset
from dro.files import downloads

ADULT_FEATURES = [
    *("age", "workclass", "education-num", "marital-status", "occupation", "relationship", "race", "sex"),
    *("capital-gain", "capital-loss", "hours-per-week", "native-country"),
]


def list_real_experiments():
    """Return the available experiments by name."""
    experiments = {
        name: preset(name).experiment
        for name in ("nhefs", "heart", "stroke", "stroke-countries", "support2")
        if not DATASETS[preset(name).experiment.data.source].missing
    }
    if (path := downloads() / "adult/adult.data").exists():
        experiments["adult"] = Experiment.from_dict(
            {
                "data": {"source": str(path), "target": "Y", "features": ADULT_FEATURES},
                "groups": {"by": ["sex", "Y"]},
                "split": {"folds": 5},
                "training": {"objectives": ["balanced", "group_dro"]},
            }
        )
    return experiments
