import pandas as pd
import pytest

import dro
from dro.experiment import presets
from dro.runs.store import all_runs, queued_runs
from dro.runs.submission import delete_runs, submit
from tests.browser.dashboard import Server, Tab
from tests.helpers import patients
from tests.runs.storm import SWEEP


def test_from_choices_to_results_and_the_same_figures_from_the_downloaded_file(tab):
    tab.open("data").sees("20,000 of 20,000 rows").click("link", "Domains").click("radio", "Use columns")
    tab.click("link", "Train").sees("2 groups").sees("25 models")
    file = tab.download("Download the experiment")
    tab.control("button", "Train").dblclick()
    tab.sees("worst-group accuracy").settled()
    run = all_runs()[0]
    assert run.id in tab.page.url and run.summary["verdict"] in tab.text
    scores = pd.read_csv(tab.download("Download these results")).query("method == 'CVaR'")
    again = dro.run(file)["results"][1]["groups"]
    assert scores["accuracy"].tolist() == pytest.approx([again[name]["value"] for name in ("Men", "Women")])
    tab.page.reload()
    tab.sees(run.summary["verdict"])


@pytest.mark.parametrize(
    ("preset", "change"), [("nhefs", "Robust training helps this group"), ("ddxplus-simulated", "does not help")]
)
def test_the_whole_story_offline(tab, preset, change):
    tab.open().click("button", "Tell the story", list(presets()).index(preset)).sees("These are the patients")
    tab.click("button", "Next").sees("it recognises")
    assert tab.page.locator(".people i").count() == 200
    tab.click("button", "Next").sees(change).click("button", "Next").sees("Robust model says")
    age = tab.page.get_by_label("Age", exact=True)
    age.fill("140")
    age.press("Enter")
    tab.sees("unlike those the model knows").click("tab", "Report and model")
    assert "Intended use" in tab.download("Download the report").read_text(encoding="utf-8")


def test_a_click_while_the_server_is_still_loading_leads_to_results(browser):
    with Server() as server:
        tab = Tab(browser, server)
        tab.page.goto(server.address)
        tab.control("button", "Tell the story", list(presets()).index("nhefs")).click()
        assert "/clinic" in tab.sees("These are the patients").page.url
        tab.page.close()


def test_clicking_a_state_and_moving_it_changes_the_prior(tab):
    tab.open().click("button", "See the graph", 1).sees("Its betweenness is 196")
    graph = tab.page.locator(".graph")
    graph.locator("canvas").wait_for()
    place = graph.evaluate(
        """box => box.network.canvasToDOM(box.network.body.data.nodes.get().find(node => node.label == "NY"))"""
    )
    graph.click(position=place)
    tab.sees("Its betweenness is 144").click("button", "Move to test").sees("Held out, 1 from training").sees(
        "of 23 that train"
    )


def test_a_new_file_is_scored_in_the_page(tab, binary_run):
    tab.open(f"results?run={binary_run.id}").click("tab", "Report and model")
    tab.upload("new.csv", patients(12).to_csv(index=False).encode())
    scored = pd.read_csv(tab.download("Download 12 predictions"))
    assert scored["prediction"].tolist() == dro.predict(binary_run.id, patients(12))["prediction"].tolist()


def test_a_run_outlives_a_refresh_a_second_tab_and_the_server(browser, server, tab):
    run = submit(SWEEP.changed(training={"epochs": 5_000}))
    first = Tab(browser, server).open(f"results?run={run.id}").sees("training 39 models")
    first.page.reload()
    first.sees("training 39 models").page.close()
    server.restart()
    tab.open("train").sees("training 39 models")
    assert [each for each in queued_runs() if each.status.active] == [run]
    tab.control("button", "Cancel").click()
    tab.open(f"results?run={run.id}").sees("This run was cancelled")
    delete_runs([run])
