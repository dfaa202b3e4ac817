import os

import pytest
from hypothesis import HealthCheck, settings

from tests.helpers import patients, stop_worker, trained

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_home(tmp_path_factory):
    """Tests share one store and one warm worker, and see no downloads unless they ask for them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRO_TEST_DATA", os.environ.get("DRO_DATA", ""))
        patch.setenv("DRO_HOME", str(home := tmp_path_factory.mktemp("home")))
        patch.setenv("DRO_DATA", str(tmp_path_factory.mktemp("no downloads")))
        yield
        stop_worker(home)


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("DRO_HOME", str(home := tmp_path / "home"))
    yield home
    stop_worker(home)


@pytest.fixture
def downloaded(monkeypatch):
    """Call it with a data set's name: the test then sees `DRO_DATA`, or skips."""
    from dro.data.catalogue import DATASETS

    def need(name):
        if os.environ["DRO_TEST_DATA"]:
            monkeypatch.setenv("DRO_DATA", os.environ["DRO_TEST_DATA"])
        if DATASETS[name].missing:
            pytest.skip(f"{name} is not downloaded: run `dro fetch` with DRO_DATA set")

    return need


@pytest.fixture(scope="session")
def patients_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "patients.csv"
    patients().to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def binary_run(patients_file):
    """Two classes, three folds, and groups that include the outcome."""
    return trained(
        data={"source": str(patients_file), "target": "outcome"},
        groups={"by": ["sex", "outcome"]},
        split={"folds": 3},
        training={"objectives": ["cvar", "group_dro"], "alpha": [0.1, 0.9], "seeds": 3, "epochs": 30},
    )


@pytest.fixture(scope="session")
def diagnosis_run():
    """Many classes, wrong labels, and a sweep of alpha and eps."""
    return trained(
        preset="outliers", training={"seeds": 2, "alpha": [0.3, 0.9], "eps": [0.01, 0.2], "references": False}
    )


@pytest.fixture(scope="session")
def graph_run():
    return trained(preset="dg-generated", training={"seeds": 2, "epochs": 20})


@pytest.fixture(scope="session")
def regression_run(patients_file):
    from dro.objectives.catalogue import OBJECTIVES

    return trained(
        data={"source": str(patients_file), "target": ["pressure", "weight"]},
        groups={"by": ["site"]},
        split={"test_groups": ["South"]},
        training={"objectives": list(OBJECTIVES), "alpha": [0.7], "seeds": 2, "epochs": 30},
    )
