import pytest

from dro.data.table import load_table
from dro.experiment import Data


@pytest.fixture
def load_frame(tmp_path_factory):
    """Save a frame as CSV, and load it as a table with the given keys of `[data]`."""

    def load(frame, target="outcome", **keys):
        frame.to_csv(path := tmp_path_factory.mktemp("table") / "table.csv", index=False)
        return load_table(Data(source=str(path), target=target, **keys))

    return load
