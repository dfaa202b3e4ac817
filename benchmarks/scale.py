"""Small and large tables through each interface. `DRO_SHAPE` keeps only the shapes whose name holds its text."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import psutil

import dro
from benchmarks import clicks
from benchmarks.meters import peak_memory, seconds, warm_worker
from benchmarks.tables import SHAPES
from dro.data.kinds import kind_of
from dro.data.table import load_table
from dro.files import home, write_json
from dro.runs.store import all_runs
from dro.runs.submission import delete_runs
from tests.browser.dashboard import Server, Tab, chromium
from tests.helpers import completed, stop_worker


def command(*arguments):
    return seconds(subprocess.run, [sys.executable, "-m", "dro.cli", *arguments], check=True, capture_output=True)


def command_line(experiment):
    """From nothing: no worker, and nothing imported. Memory is that of all the processes together."""
    stop_worker(home())
    (file := home() / "experiment.toml").write_text(experiment.to_toml(), encoding="utf-8")
    with peak_memory() as training:
        took = command("run", file)
    with peak_memory() as extras:
        later = seconds(completed, run := all_runs()[0])
    scored = command("predict", run.id, experiment.data.source, "--out", home() / "scored.csv")
    return (
        f"run {took:.1f} s, {training[0]:.1f} GB; calibration and references {later:.0f} s later, {extras[0]:.1f} "
        f"GB; predict {scored:.1f} s"
    )


def python(experiment):
    """In a new process, so that its memory holds nothing of the tables before."""
    warm_worker()
    with peak_memory() as peak, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        times = process.submit(calls, experiment).result()
    return ", ".join(f"{name} {took:.1f} s" for name, took in times.items()) + f"; {peak[0]:.1f} GB"


def calls(experiment):
    times = {"read": seconds(load_table, experiment.data)}
    table = load_table(experiment.data)
    times["run"] = seconds(dro.run, experiment)
    run = completed(all_runs()[0])
    times["predict"] = seconds(dro.predict, run.id, experiment.data.source)
    inputs = table.frame[[name for name in table.features if kind_of(table.frame[name]) != "list"]]
    times["estimator fit"] = seconds((model := dro.RobustClassifier()).fit, inputs, table.frame[table.targets[0]])
    times["estimator predict"] = seconds(model.predict, inputs)
    return times


def in_browser(browser, experiment, run_with_references):
    """Memory is that of the server and the worker up to the results, without Chromium's."""
    write_json(home() / "draft.json", experiment.to_dict())
    with Server() as server:
        tab = Tab(browser, server).open()
        with peak_memory(psutil.Process(server.process.pid)) as peak:
            first = {page: clicks.click(tab, "link", page) for page in ("Data", "Domains", "Graph", "Train")}
            again = {page: clicks.click(tab, "link", page) for page in first}
            tab.control("button", "Train").click()
            took = seconds(tab.page.locator(".verdict").wait_for)
        pages = ", ".join(f"{page} {first[page]:.1f} s then {again[page]:.2f}" for page in first)
        yield "  Browser", f"{pages}; Train to results {took:.1f} s; {peak[0]:.1f} GB"
        completed(all_runs()[0])
        yield from clicks.tours(tab, run_with_references, "finished run")
        report = seconds(tab.click("tab", "Report and model").download, "Download the report")
        clusters = clicks.click(tab.click("link", "Domains"), "radio", "Find domains")
        yield "  Browser", f"report {report:.1f} s, k-means {clusters:.1f} s"
        tab.page.close()


def measure():
    with chromium() as browser:
        for name, (make, keys) in SHAPES.items():
            if os.environ.get("DRO_SHAPE", "") in name:
                make().to_csv(file := home() / f"{time.time_ns()}.csv", index=False)
                experiment = dro.Experiment.from_dict(keys | {"data": keys["data"] | {"source": str(file)}})
                yield f"\n{name}", f"{file.stat().st_size / 1e6:.1f} MB"
                yield "  Command line", command_line(experiment)
                whole, quick = all_runs()[0], experiment.changed(training={"references": False})
                yield "  Python", python(quick)
                yield from in_browser(browser, quick, whole)
                delete_runs(all_runs())
                file.unlink()
