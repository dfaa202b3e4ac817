"""Domains by k-means on inputs, never on the outcome, and the 2-D map that shows them."""

import re
import warnings

import numpy as np
import pandas as pd

from dro.data import encoding
from dro.data.inputs import Array, Inputs, sample
from dro.data.kinds import as_numbers, kind_of
from dro.groups.grouping import Grouping, distinct
from dro.groups.profiles import traits

FITTED_CELLS = 1_000_000
MAP_POINTS = 3_000


def by_clusters(frame: pd.DataFrame, columns: tuple[str, ...], count: int, *, scaled: bool) -> Grouping:
    """Centres are fitted on a fixed sample; then every row joins its nearest."""
    from sklearn.metrics import pairwise_distances_argmin

    some = frame.iloc[sample(len(frame), 20_000)]
    encoder = encoding.fit(some, columns, scaled=scaled, clipped=True)
    points = encoder.inputs(some)[sample(len(some), max(2_000, FITTED_CELLS // encoder.width))].dense()
    centres = _kmeans(points, count)[0]
    centres = centres[np.lexsort(centres.round(3).T[::-1])]
    inputs, step = encoder.inputs(frame), 4 * FITTED_CELLS // encoder.width + 1
    nearest = [pairwise_distances_argmin(inputs[n : n + step].dense(), centres) for n in range(0, len(frame), step)]
    ids, found = pd.factorize(np.concatenate(nearest), sort=True)
    described = traits(frame, columns, ids, most=2)
    if len({tuple(phrases) for phrases in described}) < len(described):
        described = traits(frame, columns, ids, most=3)
    # Only a band of ages comes without its column's name, which it needs at the start.
    names = [re.sub(r"^(?=under \d|\d+ (to|and) )", "age ", ", ".join(phrases)) or "mixed" for phrases in described]
    notes = [] if len(found) == count else [f"These columns tell only {len(found)} domains apart, not {count}."]
    return Grouping(ids.astype(np.int32), distinct([name[0].upper() + name[1:] for name in names]), notes)


def silhouettes(frame: pd.DataFrame, columns: tuple[str, ...], *, scaled: bool) -> pd.Series:
    """For k from 2 to 10, how well the clusters separate on a sample: from -1 to 1, and higher is better."""
    from sklearn.metrics import pairwise_distances, silhouette_score

    points = encoded_sample(frame, columns, 1_000, scaled=scaled)[1].dense()
    distances, scores = pairwise_distances(points), {}
    for count in range(2, min(11, len(points))):
        labels = _kmeans(points, count, starts=2)[1]
        if len(set(labels)) == count:
            scores[count] = float(silhouette_score(distances, labels, metric="precomputed"))
    return pd.Series(scores, dtype=float)


def cluster_map(frame: pd.DataFrame, columns: tuple[str, ...], *, scaled: bool) -> pd.DataFrame:
    """Two coordinates for a sample of rows, indexed by place: two number columns, or principal components."""
    from sklearn.decomposition import PCA

    rows, inputs = encoded_sample(frame, columns, MAP_POINTS, scaled=scaled)
    if len(columns) == 2 and all(kind_of(frame[name]) == "number" for name in columns):
        points = pd.DataFrame({name: as_numbers(frame[name])[rows] for name in columns}, index=rows)
        return points.fillna(points.mean()).fillna(0)  # Where the clustering puts a blank.
    points = np.pad(inputs.dense(), ((0, 0), (0, max(0, 2 - inputs.width))))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        flat = PCA(2, random_state=0).fit_transform(points)
    # Rows with equal categories would hide each other.
    flat += np.random.default_rng(0).normal(size=flat.shape) * 0.05 * np.where(flat.std(0) > 0, flat.std(0), 1)
    return pd.DataFrame(flat, index=rows, columns=["Main direction of difference", "Second direction"])


def encoded_sample(frame: pd.DataFrame, columns: tuple[str, ...], most: int, *, scaled: bool) -> tuple[Array, Inputs]:
    rows = sample(len(frame), most)
    some = frame[list(columns)].iloc[rows]
    return rows, encoding.fit(some, columns, scaled=scaled, clipped=True).inputs(some)


def _kmeans(points: Array, count: int, starts: int = 4) -> tuple[Array, Array]:
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Fewer points than clusters.
        model = KMeans(min(count, len(points)), n_init=starts, random_state=0).fit(points.astype(float))
    return model.cluster_centers_[np.unique(model.labels_)].astype(points.dtype), model.labels_
