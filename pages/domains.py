"""Which groups, and which are held out?"""

import numpy as np
import streamlit as st

from dro.data.table import load_table
from dro.figures.groups import cluster_map
from dro.groups.splits import Role
from dro.groups.study import cluster_columns, study_of
from dro.ui import domains, draft, offline, shell
from dro.ui.results.groups import OUTCOME_GROUPS

draft.render_heading("Domains", "Which groups matter, and which are held out?")
experiment = draft.current()
offline.require(experiment.data.source)
table, study = load_table(experiment.data), study_of(experiment)

controls, picture = st.columns([2, 3], gap="large")
with controls:
    domains.grouping(table)
    grouping = study.grouping
    domains.split(study)
with picture:
    points = domains.map_points(table, cluster_columns(table, experiment.groups), experiment.groups.scaled)
    shell.plot(cluster_map(points, grouping.ids[points.index], grouping.names), "map")
    st.caption(f"{len(points):,} of {len(table.frame):,} rows. Rows that lie close together have similar inputs.")

lines = domains.described(table, grouping)
tested = np.bincount(grouping.ids, (study.roles == Role.TEST).any(0), len(grouping.names))
config = st.column_config
shell.table(
    lines.assign(tested=tested)[["group", "rows", "tested", "outcome", "missing", "profile"]],
    column_config={
        "group": "Group",
        "rows": config.ProgressColumn("Rows", format="localized", max_value=int(lines["rows"].max())),
        "tested": config.NumberColumn("Test rows", format="localized"),
        "outcome": "Outcome",
        "missing": config.NumberColumn("Missing inputs", format="percent"),
        "profile": "What sets it apart",
    },
)
with_outcome = [OUTCOME_GROUPS] if table.classes and study.uses_target else []
shell.notes(with_outcome + study.split_notes)
st.page_link("pages/train.py", label="Next: train →")
