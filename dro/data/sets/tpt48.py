"""TPT-48: every twelve-month window of each state's mean temperatures, 2008 to 2019."""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from dro.data.catalogue import TPT48
from dro.data.downloads import path_of
from dro.data.kinds import category
from dro.data.sets.states import STATES
from dro.data.source import Source, Windows
from dro.experiment import Data

YEARS = range(2008, 2020)
VALIDATION_YEARS = 2


def load(_: Data) -> Source:
    lines = pd.read_csv(path_of(TPT48), sep=r"\s+", header=None, dtype={0: str}).set_index(0)
    states = list(STATES.positions)
    keys = [f"{number:03}002{year}" for number in range(1, len(states) + 1) for year in YEARS]
    months = lines.loc[keys].to_numpy(float).reshape(len(states), 12 * len(YEARS))
    windows = sliding_window_view(months, 12, axis=1)
    state, start = np.indices(windows.shape[:2]).reshape(2, -1)
    names = tuple(f"month {month} (°F)" for month in range(1, 13))
    frame = pd.DataFrame(windows.reshape(-1, 12), columns=names)
    frame["state"] = category(state, list(states))
    frame["first year"] = YEARS[0] + start // 12.0
    # Windows that straddle the first validation month are not used, so that no month is on both sides.
    boundary = 12 * (len(YEARS) - VALIDATION_YEARS)
    return Source(
        frame,
        names[6:],
        features=names[:6],
        left_out=dict.fromkeys(("state", "first year"), "kept for grouping"),
        map=STATES,
        windows=Windows(train=start + 12 <= boundary, validation=start >= boundary, test=start % 12 == 0),
    )
