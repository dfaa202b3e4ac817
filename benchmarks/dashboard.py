"""The dashboard in Chromium, which shares the cores with the server and the worker."""

import shutil
import time
from statistics import median

from benchmarks import clicks
from benchmarks.meters import seconds, warm_worker
from dro.experiment import preset, presets
from dro.files import home
from dro.runs.store import all_runs
from dro.runs.submission import delete_runs, submit
from dro.runs.views.papers import diagnosis_experiment
from tests.browser.dashboard import Server, Tab, chromium
from tests.helpers import completed, stop_worker


def cold_start(browser):
    """Seconds from `dro app` to the first paint, and on to the story's first step."""
    stop_worker(home())
    tab, started = Tab(browser, server := Server()), time.perf_counter()
    with server:
        tab.page.goto(server.address)
        clicks.appears(tab, "Tell the story")
        painted = time.perf_counter() - started
        tab.control("button", "Tell the story").click()
        clicks.appears(tab, "These are the patients")
        story = time.perf_counter() - started
        tab.page.close()
    completed(all_runs()[0])
    return painted, story


def training(tab):
    tab.open().click("button", "Compare", list(presets()).index("ddxplus-age")).sees("worst-group accuracy of")
    times = []
    for _ in range(5):
        completed(all_runs()[0])
        tab.click("link", "Train").control("button", "Train").click()
        times.append(seconds(clicks.appears, tab, "worst-group accuracy of"))
    lowest = min(entry["overall"] for entry in completed(all_runs()[0]).summary["results"])
    yield (
        "Train click to results, 25 models",
        f"{median(times):.1f} s ({min(times):.1f} to {max(times):.1f}); lowest accuracy {lowest:.2%}",
    )

    tab.open("papers").page.get_by_role("button", name="Run it").click()
    first = seconds(tab.page.locator(".scatterlayer .point").first.wait_for)
    yield (
        "Figure 1, 405 models",
        f"first points after {first:.1f} s, all after {first + seconds(tab.sees, 'claims held'):.1f} s",
    )


def browsing(tab):
    for name in ("ddxplus-age", "nhefs"):
        run = completed(submit(preset(name).experiment))
        yield from clicks.tours(tab, run, name)
        yield f"Editing a patient, {name}", clicks.spread(clicks.patient_edits(tab))
    sweep = submit(diagnosis_experiment("paper"))
    yield "Clicks while a sweep trains", clicks.spread(clicks.tour(tab, run))
    assert sweep.status.active
    delete_runs([sweep])

    for number in range(1_000):
        shutil.copytree(run.folder, run.folder.with_name(f"20200101-000000-{number:08x}"))
    times = [tab.click("link", "Start") and clicks.click(tab, "link", "Results") for _ in range(5)]
    yield (
        "Results with 1,000 stored runs",
        f"{median(times):.2f} s, and {clicks.choose(tab, 'Run', 3):.2f} s to open another",
    )


def measure():
    with chromium() as browser:
        painted, story = zip(*(cold_start(browser) for _ in range(3)), strict=True)
        yield "Cold start to first paint", f"{median(painted):.1f} s"
        yield "Cold start to the story on nhefs, one click", f"{median(story):.1f} s"
        warm_worker()
        with Server() as server:
            tab = Tab(browser, server)
            yield from training(tab)
            yield from browsing(tab)
            assert not tab.problems
