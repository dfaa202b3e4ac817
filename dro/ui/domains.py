"""The controls of the Domains page."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from dro.data.kinds import kind_of
from dro.data.table import Table
from dro.experiment import Groups
from dro.figures.text import plain
from dro.groups import clusters
from dro.groups.grouping import Grouping, default_edges, needs_bands, rule_words
from dro.groups.profiles import profiles, traits
from dro.groups.splits import default_folds
from dro.groups.study import DEFAULT_CLUSTERS, Study, cluster_columns
from dro.ui import draft

_WAYS = {"clusters": "Find domains", "by": "Use columns"}
_SPLITS = {"rows": "Random rows", "groups": "Whole groups", "each": "Each group in turn"}


def grouping(table: Table) -> None:
    groups = draft.current().groups
    usable = [name for name in table.frame.columns if kind_of(table.frame[name]) not in ("list", "text")]

    def switch(way: str) -> None:
        few = sorted(
            usable, key=lambda name: (name in table.targets, not 1 < table.frame[name].head(5_000).nunique() <= 12)
        )
        draft.edit(groups={"clusters": DEFAULT_CLUSTERS} if way == "clusters" else {"by": few[:1]})

    draft.control(
        st.segmented_control,
        "Groups",
        "way",
        None if groups.rule else "by" if groups.by else "clusters",
        switch,
        options=list(_WAYS),
        format_func=_WAYS.get,
        required=not groups.rule,
        help="Let k-means find kinds of patient, or name the columns that matter.",
    )
    if groups.rule:
        st.text(f"A cohort from the Clinic page: {rule_words(groups.rule)}")
    elif groups.by:
        _columns(table, groups, usable)
    else:
        _clusters(table, groups)


def split(study: Study) -> None:
    chosen, names = study.experiment.split, study.grouping.names
    way = "groups" if chosen.test_groups else "each" if chosen.leave_one_group_out else "rows"
    draft.control(
        st.segmented_control,
        "Test on",
        "split",
        way,
        lambda new: draft.edit(
            split={"test_groups": names[-1:] if new == "groups" else None, "leave_one_group_out": new == "each"}
        ),
        options=list(_SPLITS),
        format_func=_SPLITS.get,
        required=True,
        help="Holding out a group asks how the model would do at, say, a new hospital.",
    )
    if way == "groups":
        options = list(dict.fromkeys([*names, *chosen.test_groups]))
        draft.field(
            st.multiselect,
            "Held-out groups",
            "split.test_groups",
            options=options,
            select_all=False,
            help="No model trains on these.",
        )
    elif way == "rows":
        draft.field(
            st.number_input,
            "Folds",
            "split.folds",
            shown=default_folds(len(study.table.frame)),
            min_value=1,
            max_value=20,
            help="With several, every row is tested once; with one, a fifth of the rows is.",
        )


@lru_cache(4)
def described(table: Table, groups: Grouping) -> pd.DataFrame:
    found = profiles(table.frame, table.features, table.targets[0], groups)
    words = [", ".join(each) or "like the rest" for each in traits(table.frame, table.features, groups.ids, most=3)]
    return found.assign(profile=words + [""] * (len(found) - len(words)))


@lru_cache(4)
def map_points(table: Table, columns: tuple[str, ...], scaled: bool) -> pd.DataFrame:
    return clusters.cluster_map(table.frame, columns, scaled=scaled)


@lru_cache(4)
def _silhouettes(table: Table, columns: tuple[str, ...], scaled: bool) -> pd.Series:
    return clusters.silhouettes(table.frame, columns, scaled=scaled)


def _clusters(table: Table, groups: Groups) -> None:
    draft.field(
        st.multiselect,
        "From these inputs",
        "groups.cluster_on",
        options=list(dict.fromkeys([*table.features, *groups.cluster_on])),
        placeholder="All inputs",
        help="Never the outcome.",
    )
    count = groups.clusters or DEFAULT_CLUSTERS
    draft.field(
        st.slider,
        "Domains",
        "groups.clusters",
        shown=count,
        min_value=2,
        max_value=max(12, count),
        help="The k of k-means.",
    )
    draft.control(
        st.toggle,
        "Scale the inputs",
        "scaled",
        groups.scaled,
        lambda scaled: draft.edit(groups={"scaled": scaled}),
        help="Unscaled, the input with the largest numbers decides alone.",
    )
    scores = _silhouettes(table, cluster_columns(table, groups), groups.scaled)
    if len(scores):
        here = f"; {count} give {scores[count]:.2f}" if count in scores.index and count != scores.idxmax() else ""
        st.caption(f"Silhouette hint: {scores.idxmax()} domains separate best ({scores.max():.2f} of 1){here}.")


def _columns(table: Table, groups: Groups, usable: list[str]) -> None:
    draft.control(
        st.multiselect,
        "Columns",
        "by",
        groups.by,
        lambda by: draft.edit(groups={"by": by, "bands": {n: e for n, e in groups.bands.items() if n in by}}),
        options=list(dict.fromkeys([*usable, *groups.by])),
        select_all=False,
        help="Each combination of their values is a group.",
    )
    for name in groups.by:
        column = table.frame.get(name)
        if column is not None and kind_of(column) == "number" and column.head(10_000).nunique() > 2:
            draft.control(
                st.text_input,
                f"Bands of {plain(name)} start at",
                f"bands {name}",
                draft.typed_numbers(groups.bands.get(name) or (default_edges(column) if needs_bands(column) else ())),
                lambda text, name=name: draft.edit(
                    groups={"bands": draft.current().groups.bands | {name: draft.numbers(text, "Bands")}}
                ),  # type: ignore[misc]
                help="A list such as 18.5, 25, 30. By default quartiles, or one group for each of a few values.",
            )
    draft.control(
        st.number_input,
        "Pool groups with fewer rows than",
        "pool",
        groups.pool_below,
        lambda rows: draft.edit(groups={"pool_below": rows}),
        min_value=0,
        step=10,
        help="Rare groups become one; 0 keeps them all.",
    )
