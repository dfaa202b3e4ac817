"""Fifty kills at random moments, and twenty runs started from five tabs at once."""

import random
import time
from collections import Counter

from dro.experiment import preset
from dro.files import home, write_json
from dro.runs.store import all_runs
from dro.runs.views.results import results_of
from tests.browser.dashboard import Server, Tab, chromium
from tests.helpers import completed, until
from tests.runs.storm import kill_at_random

QUICK = preset("dg-generated").experiment.changed(training={"seeds": 2, "references": False})


def ready_to_train(browser, server, number):
    write_json(home() / "draft.json", QUICK.changed(split={"seed": number}).to_dict())
    return Tab(browser, server).open("train")


def all_whole(runs):
    assert all(len(results_of(completed(run)).models) == run.record.models for run in runs)
    return len(runs)


def measure():
    yield (
        "State after each of 35 kills of the worker or a child; all then gave the same figures",
        dict(kill_at_random(home(), 35)),
    )
    chance = random.Random(0)
    with chromium() as browser, Server() as server:
        before = set(all_runs())
        for number in range(15):
            tab = ready_to_train(browser, server, number)
            tab.control("button", "Train").click()
            time.sleep(chance.uniform(0, 1) ** 3)
            server.process.kill()
            tab.page.close()
            server.restart()
        started = set(all_runs()) - before
        until(lambda: not any(run.status.active for run in started))
        yield "15 kills of the server after a click on Train", dict(Counter(run.status.state.value for run in started))
        all_whole([run for run in started if run.status.state == "finished"])

        before = set(all_runs())
        for turn in range(4):
            tabs = [ready_to_train(browser, server, 100 + 5 * turn + number) for number in range(5)]
            for tab in tabs:
                tab.control("button", "Train").click(no_wait_after=True)
            for tab in tabs:
                tab.page.wait_for_url("**/results?run=*")
                tab.page.close()
        yield "Of 20 runs started from 5 tabs, finished and whole", all_whole(set(all_runs()) - before)
