import csv
import logging
import os
import re
import socket
import subprocess
import sys
from http.client import HTTPConnection

import psutil
import pytest

from dro import access
from dro.experiment import Experiment
from dro.files import home, read_json
from dro.runs.store import all_runs
from dro.ui import crashes
from tests.browser.dashboard import Server
from tests.helpers import completed, mock_server, patients, worker_processes

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def status(server, path, **headers):
    connection = HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", path, headers=headers)
    return connection.getresponse().status


@pytest.mark.parametrize(
    ("path", "headers", "accepted"), [("/", {}, 200), ("/results", {}, 200), ("/_stcore/stream", UPGRADE, 101)]
)
def test_a_foreign_host_or_origin_is_refused(server, path, headers, accepted):
    assert status(server, path, Origin=server.address, **headers) == accepted
    for foreign in ({"Host": "elsewhere.invalid"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}):
        assert status(server, path, **foreign, **headers) in (400, 403)


REQUEST_AS_ANOTHER_USER = """
import os, sys, encodings.idna
from http.client import HTTPConnection
os.setuid(65534)
connection = HTTPConnection("127.0.0.1", int(sys.argv[1]))
connection.request("GET", sys.argv[2], headers={"Cookie": sys.argv[3]})
response = connection.getresponse()
print(response.status, response.getheader("Set-Cookie", "").partition(";")[0])
"""


@pytest.mark.skipif(sys.platform != "linux" or os.getuid() != 0, reason="only root can act as another user")
def test_another_local_user_needs_the_printed_link():
    with Server(stdout=subprocess.PIPE, text=True) as server:

        def request(path, cookie=""):
            command = [sys.executable, "-c", REQUEST_AS_ANOTHER_USER, str(server.port), path, cookie]
            return subprocess.check_output(command, text=True).split()

        query = next(line for line in server.process.stdout if "?token=" in line).strip().partition("?")[2]
        assert request("/data") == ["403"]
        assert request("/data?token=wrong") == ["403"]
        redirect_status, cookie = request(f"/?{query}")
        assert redirect_status == "307"
        assert request("/data", cookie) == ["200"]


def test_a_socket_is_matched_to_its_own_process():
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as client:
        assert access.is_connection_of_own_process(client.getsockname(), listener.getsockname())
        assert not access.is_connection_of_own_process(("127.0.0.1", 1), listener.getsockname())


def test_the_log_gets_an_errors_place_and_not_its_message():
    crashes.keep_out_of_logs()
    try:
        float("-".join(["Ada", "Lovelace"][::-1]))
    except ValueError as error:
        record = logging.makeLogRecord({"msg": "Uncaught", "exc_info": (ValueError, error, error.__traceback__)})
    logging.getLogger("streamlit.error_util").filter(record)
    logged = logging.Formatter().format(record)
    assert "ValueError" in logged and "test_privacy.py" in logged and "Lovelace-Ada" not in logged


def test_hostile_names_stay_text_everywhere(tab, server):
    with mock_server({}) as (mock, asked):
        image, tag, link = f"![x]({mock}/a)", f"<img src={mock}/b>", f"</script><a href='{mock}/c'>../Ж中"
        frame = patients().replace(
            {"East": image, "North": tag, "South": link, "West": "=1+1", "ill": f"{image} {tag} {mock}"}
        )
        frame = frame.rename(
            columns={"site": f"{image}{tag}", "age": f"{tag}{image}:smile:", "outcome": f"{image}{tag} outcome"}
        )

        def plain_text():
            main = tab.settled().page.get_by_test_id("stMain")
            assert main.locator("img, a[href*='127.0.0.1']:not([data-testid]), script").count() == 0
            assert not re.search("😄|&lt;", tab.text) and not main.get_by_test_id("stAlertContentError").count()

        tab.open("data").upload(f"{tag[:9]}![x](y).csv", frame.to_csv(index=False).encode()).sees("900 of 900 rows")
        plain_text()
        draft = Experiment.from_dict(read_json(home() / "draft.json"))
        training = {"objectives": ["graph_dro"], "seeds": 2, "epochs": 5}
        (home() / "draft.json").write_text(
            draft.changed(groups={"by": [frame.columns[2]]}, training=training).model_dump_json()
        )
        tab.open("domains").sees(tag)
        plain_text()
        for page, shown in (("Graph", "of the prior"), ("Train", "That search trains")):
            tab.click("link", page).sees(shown)
            plain_text()
        tab.click("button", "Train").sees("worst-group")
        completed(all_runs()[0]).rename(f"{image}{tag}")
        cells = [
            cell
            for row in csv.reader(tab.open("results").download("Download these results").open(encoding="utf-8"))
            for cell in row
        ]
        assert "'=1+1" in cells and link in cells
        for page in ("Results", "Clinic"):
            for title in tab.click("link", page).page.get_by_role("tab").all_inner_texts():
                tab.click("tab", title)
                plain_text()
        report = tab.download("Download the report").read_text(encoding="utf-8")
        tab.click("tab", "Story")
        for _ in range(3):
            tab.click("button", "Next")
            plain_text()
        tab.page.set_content(report)
        assert link in tab.text and not asked

    processes = [psutil.Process(server.process.pid), *worker_processes(home())]
    sockets = [each for process in processes for each in process.net_connections()]
    assert {tuple(each.laddr) for each in sockets} == {("127.0.0.1", server.port)}
