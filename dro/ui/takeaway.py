"""What can be taken away from a run: its report, its model, and predictions for a new file."""

import streamlit as st

from dro.data.uploads import borrowed
from dro.figures.report import report
from dro.figures.text import plain
from dro.runs.records import PROBABILITIES
from dro.runs.views.export import build_prediction_table
from dro.runs.views.predictor import predictor_of
from dro.runs.views.results import Results
from dro.runs.views.scoring import build_template, score_table
from dro.ui.runs import await_extra
from dro.ui.shell import csv_button, say, table

ROWS_SHOWN = 200


def show(results: Results, models: dict[str, str]) -> None:
    """`models` maps the names to show to objectives."""
    run = results.run
    if run.record.classes and not await_extra(run, PROBABILITIES, "Calibrating the probabilities."):
        return
    left, right = st.columns([1, 2], gap="large")
    with left:
        say("Report", "title")
        st.write("One file that prints well. It holds no patient's row, and hides groups of under 10.")
        st.download_button(
            "Download the report",
            lambda: report(results),
            f"report-{run.id}.html",
            "text/html",
            on_click="ignore",
            type="primary",
            help="Opens in any browser, offline.",
        )
        say("Model", "title")
        names = list(models)
        default = next((place for place, title in enumerate(names) if models[title] == results.best), 0)
        predictor = predictor_of(
            results, models[st.selectbox("Which model", names, default, help="To download, and to score a file with.")]
        )
        st.download_button(
            "Download the model",
            predictor.export,
            f"model-{run.id}-{predictor.objective}.safetensors",
            on_click="ignore",
            help="Weights, encoding and calibration in one file.",
        )
        say("Held-out predictions", "title")
        st.write("Each model's answer for every test row, to recount any figure. It holds patients' outcomes.")
        csv_button(
            "Download the held-out predictions", lambda: build_prediction_table(results), f"held-out-{run.id}.csv"
        )
    with right:
        say("Score a new file", "title")
        csv_button("Download a template of its columns", lambda: build_template(results), f"template-{run.id}.csv")
        if file := st.file_uploader(
            "A table with the same inputs", key=f"score {run.id}", help="It is scored and not kept."
        ):
            with borrowed(file.getbuffer()) as path:
                scored = score_table(predictor, path, file.name)
            for note in scored.notes:
                st.warning(plain(note))
            file_name = f"predictions-{run.id}-{predictor.objective}.csv"
            csv_button(f"Download {len(scored.frame):,} predictions", lambda: scored.frame, file_name)
            table(scored.frame.head(ROWS_SHOWN))
