"""What is this? One card a preset, and one click to a finished comparison."""

import streamlit as st

from dro.data.catalogue import DATASETS
from dro.experiment import presets
from dro.ui import draft, offline, runs, shell

CARDS_A_ROW = 4


def card(name: str, *, first: bool) -> None:
    preset = presets()[name]
    experiment, dataset = preset.experiment, DATASETS[preset.experiment.data.source]
    shell.say(preset.title, "title")
    st.write(preset.about)
    st.caption(f"{dataset.title}: {dataset.nature}. {'Needs a download' if dataset.missing else 'Ready offline'}.")
    st.space("stretch")

    def leads_to(page: str, label: str, help: str, *, primary: bool = False) -> bool:
        if pressed := st.button(label, f"{page} {name}", help, type="primary" if primary else "secondary"):
            draft.replace(experiment)
        return pressed

    with st.container(horizontal=True, gap="xsmall"):
        if dataset.missing:
            offline.download_button("Download", [experiment.data.source], f"download {name}")
        else:
            story = "patients" in dataset.nature
            if story and leads_to("clinic", "Tell the story", "Trains, then opens the Clinic page.", primary=first):
                runs.start(experiment, "clinic")
            if leads_to("results", "Compare", "Trains, then opens the Results page."):
                runs.start(experiment, "results")
        explorable = "patients" not in dataset.nature and (dataset.map or not dataset.missing)
        if explorable and leads_to("graph", "See the graph", "Opens the Graph page."):
            st.switch_page("pages/graph.py")


shell.heading("DRO Workbench", "Whom does a model fail, and does robust training help them?")
absent = [name for name, dataset in DATASETS.items() if dataset.missing and not dataset.large]
with st.container(horizontal=True, vertical_alignment="center"):
    ready = sum(not dataset.missing for dataset in DATASETS.values())
    st.markdown(
        f"Pick a card, or bring your own table on the Data page. Nothing leaves this machine. "
        f"**{ready} of {len(DATASETS)} data sets are ready offline.**",
        width="stretch",
    )
    if absent:
        offline.download_button(f"Download {len(absent)} more before a talk", absent, "download all")

names = list(presets())
for start in range(0, len(names), CARDS_A_ROW):
    for name, column in zip(names[start:], st.columns(CARDS_A_ROW), strict=False):
        with column, st.container(border=True, height="stretch", gap="xsmall"):
            card(name, first=name == names[0])
