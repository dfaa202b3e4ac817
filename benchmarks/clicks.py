"""Timing clicks in Chromium: from the press until the script has run and every plot is drawn."""

import numpy as np
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from dro.groups.study import metrics_for

_ARM = """() => {
    const app = document.querySelector('[data-testid=stApp]');
    window.watcher?.disconnect();
    window.busy = false;
    window.watcher = new MutationObserver(() => window.busy = true);
    window.watcher.observe(app, { attributeFilter: ['data-test-script-state'] });
    window.note ??= () => window.pressed = performance.now();
    for (const kind of ['pointerdown', 'keydown']) window.addEventListener(kind, window.note, true);
}"""
_DRAWN = """() => window.busy
    && document.querySelector('[data-test-script-state=notRunning] .heading')
    && !document.querySelector('[data-testid=stSkeleton], [data-testid=stPlotlyChart]:not(:has(.main-svg))')
    && performance.now() - window.pressed"""


def timed(tab, action, *arguments):
    tab.page.evaluate(_ARM)
    action(*arguments)
    try:
        tab.page.wait_for_function("window.busy", timeout=5_000)
    except PlaywrightTimeoutError:
        # The page showed no script run. The click cannot be timed, but its tab must have been drawn.
        assert tab.page.get_by_role("tabpanel").filter(visible=True).first.inner_text().strip()
        return np.nan
    took = tab.page.wait_for_function(_DRAWN).json_value() / 1_000
    tab.settled()
    return took


def appears(tab, text):
    """Looks every 50 ms, where a locator waits up to half a second between looks."""
    tab.page.wait_for_function("text => document.body.textContent.includes(text)", arg=text, polling=50)


def click(tab, role, name):
    return timed(tab, tab.control(role, name).click)


def choose(tab, label, place):
    tab.page.get_by_role("combobox", name=label).first.click()
    took = timed(tab, tab.page.get_by_role("option").nth(place).click)
    tab.page.keyboard.press("Escape")
    return took


def tour(tab, run):
    """Every tab of Results and Clinic, another score and grouping, a slider, and the story: seconds by click."""
    tab.open(f"results?run={run.id}")
    times = {"Results: score": choose(tab, "Score", 1), "Results: regroup": choose(tab, "Regroup by", 1)}
    if "auroc" in (metrics := metrics_for(len(run.record.classes))):
        times["Results: AUROC"] = choose(tab, "Score", metrics.index("auroc"))
    for page in ("Results", "Clinic"):
        first, *others = tab.page.get_by_role("tab").all_inner_texts()
        for title in (*others, first):
            times[f"{page}: {title}"] = click(tab, "tab", title)
            if title == "Alpha and eps":
                times["Results: alpha"] = timed(tab, tab.page.get_by_role("slider").first.press, "ArrowRight")
            if title == "Measures by group":
                times["Clinic: answers"] = click(tab, "radio", "Answers against the truth")
        if page == "Results":
            times["Clinic"] = click(tab, "link", "Clinic")
    for step in (2, 3, 4):
        times[f"Story, step {step}"] = click(tab, "button", "Next")
    return times


def patient_edits(tab):
    field = tab.page.get_by_test_id("stNumberInputField").first
    return {age: field.fill(str(age)) or timed(tab, field.press, "Enter") for age in range(20, 80, 3)}


def spread(times):
    missed = [name for name in times if np.isnan(times[name])]
    times = {name: took for name, took in times.items() if name not in missed}
    values, slowest = list(times.values()), max(times, key=times.get)
    return (
        f"median {np.median(values):.2f} s, 95th percentile {np.quantile(values, 0.95):.2f} s of {len(values)}; "
        f"slowest {times[slowest]:.2f} s ({slowest})" + f"; drawn but not timed: {missed}" * bool(missed)
    )


def tours(tab, run, label):
    """The first visit fills the caches and loads the browser's code; later ones are what a user mostly meets."""
    yield f"Clicks, {label}, first visit", spread(tour(tab, run))
    yield f"Clicks, {label}, second visit", spread(tour(tab, run))
