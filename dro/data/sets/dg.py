"""The DG benchmarks: groups of points in a plane, linked when their class boundaries are alike."""

import pickle

import numpy as np
import pandas as pd

from dro.data.catalogue import DG15, DG60, Download
from dro.data.downloads import check_sum, path_of
from dro.data.inputs import Array
from dro.data.kinds import category
from dro.data.source import Map, Source
from dro.experiment import Data

POINTS_A_CLOUD = 50
TRAINING_GROUPS = 6


def load_15(_: Data) -> Source:
    return _published(DG15)


def load_60(_: Data) -> Source:
    return _published(DG60)


def generate(data: Data) -> Source:
    """Like DG-15 for up to 30 groups, numbered by angle; like DG-60 beyond, numbered at random."""
    count, random = data.generated_groups, np.random.default_rng(0)
    if count <= 30:
        angles, growth, least = np.sort(random.uniform(0, np.pi, count)), 0.6, 0.5
    else:
        angles, growth, least = random.uniform(0, 2 * np.pi, count), 1.0, 0.2
    centres = (1 + growth * angles)[:, None] * np.stack([np.cos(angles), np.sin(angles)], 1)
    groups = np.repeat(np.arange(count), 2 * POINTS_A_CLOUD)
    labels = np.arange(len(groups)) % 2
    noise = random.normal(size=(5 * len(groups), 2))
    points = (2 * labels - 1)[:, None] * centres[groups] + noise[np.hypot(*noise.T) <= 1][: len(groups)]
    likeness = np.cos(angles[:, None] - angles)
    return _source(points, labels, groups, (likeness >= least) & (random.random((count, count)) < likeness))


def held_out(count: int) -> list[str]:
    """The generated groups that are tested on."""
    return [str(group) for group in range(min(TRAINING_GROUPS, count - 1), count)]


def _published(file: Download) -> Source:
    arrays = pickle.loads(check_sum(file, path_of(file).read_bytes()))
    return _source(arrays["data"], arrays["label"].astype(int), arrays["domain"].astype(int), arrays["A"])


def _source(points: Array, labels: Array, groups: Array, adjacency: Array) -> Source:
    frame = pd.DataFrame(points, columns=["x1", "x2"])
    frame["class"] = category(labels, ["0", "1"])
    frame["group"] = category(groups, [str(group) for group in range(len(adjacency))])
    edges = [(str(a), str(b)) for a, b in np.argwhere(np.triu(adjacency, 1))]
    left_out = {"group": "the group: new groups have new numbers"}
    return Source(frame, ("class",), features=("x1", "x2"), left_out=left_out, map=Map("group", edges))
