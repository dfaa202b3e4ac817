import json
import shutil
import sys

import pandas as pd
import pytest

import dro
from dro.data import uploads
from dro.figures.report import report
from dro.runs.memory import forget_rows
from dro.runs.store import Run, all_runs, find_run, with_records
from dro.runs.submission import delete_runs, delete_upload, resume
from dro.runs.views.results import results_of
from dro.runs.views.summary import load_summary
from tests.helpers import ROOT, completed, patients, trained

STORED = ROOT / "tests/runs/format-1"
PATIENT = pd.DataFrame({"age": [30], "sex": ["Women"], "first symptom": ["Vomiting after coughing"]})
BRIEFLY = {"objectives": [], "seeds": 2, "epochs": 2}


@pytest.fixture
def stored(empty_home):
    shutil.copytree(STORED, empty_home)
    return all_runs()[0]


def test_a_run_in_format_1_opens_and_predicts(stored):
    assert stored.record.format == 1 and stored.status.state == "finished"
    assert load_summary(stored)["verdict"].split(":")[0] in report(results_of(stored))
    for objective in stored.record.experiment.training.objectives:
        assert dro.predict(stored.name, PATIENT, objective=objective)["prediction"][0] == "Whooping cough"


def test_a_run_from_a_newer_format_is_refused_and_keeps_its_table(stored):
    path = stored.folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3, "novel": True}))
    with pytest.raises(dro.UserError, match=r"format 3.*Upgrade"):
        dro.predict(stored.id, PATIENT)
    delete_runs([])
    assert len(list(stored.folder.parents[1].glob("tables/*"))) == 1


def test_a_finished_run_without_a_stack_is_named_as_damaged_and_resumes(stored):
    stored.stack_file(0).unlink()
    with pytest.raises(dro.UserError, match="is damaged"):
        results_of(stored)
    resume(stored)
    assert "erm" in results_of(completed(stored)).chosen


def opens(run):
    forget_rows()
    run = Run(run.folder)
    dro.predict(run.id, PATIENT)
    return report(results_of(run))


def test_each_truncated_file_is_named_hides_no_other_run_and_can_mostly_be_trained_again(stored, empty_home):
    other = Run(shutil.copytree(stored.folder, stored.folder.with_name("20200101-000000-00000000")))
    for name in [path.relative_to(stored.folder) for path in stored.folder.rglob("*.*")]:
        whole = (path := stored.folder / name).read_bytes()
        path.write_bytes(whole[: len(whole) // 2])
        assert other in dict(with_records(all_runs()))
        if path.name in ("label.json", "extras.json"):
            assert opens(stored)
        else:
            with pytest.raises(dro.UserError, match=path.name):
                opens(stored)
        if path.name in ("run.json", "rows.parquet", "label.json", "extras.json"):
            path.write_bytes(whole)
        else:
            resume(Run(stored.folder))
            assert opens(completed(stored))
    assert opens(other)


def test_a_run_outlives_its_file_and_keeps_its_groups(tmp_path):
    patients().to_csv(tmp_path / "t.csv", index=False)
    run = trained(
        data={"source": str(tmp_path / "t.csv"), "target": "outcome"}, training=BRIEFLY | {"references": False}
    )
    (tmp_path / "t.csv").unlink()
    forget_rows()
    run.rename(" ../../mine\n<b>")
    reopened = find_run("../../mine <b>")
    assert reopened == run and set(results_of(reopened).grouping.names) == set(run.summary["results"][0]["groups"])


def test_deleting_an_upload_deletes_its_rows_everywhere(empty_home):
    frame = patients().replace("North", "Llanfairpwll")
    upload = uploads.keep("../ward.csv", frame.to_csv(index=False).encode())
    data = {"source": "../ward.csv", "upload": upload, "target": "outcome"}
    first, _ = (
        trained(data=data, groups={"by": [by]}, training=BRIEFLY | {"references": False}) for by in ("site", "sex")
    )
    assert sys.platform == "win32" or empty_home.stat().st_mode & 0o077 == 0
    delete_runs([first])
    assert len(list(empty_home.glob("tables/*"))) == 1
    delete_upload(upload)
    left = [path for path in empty_home.rglob("*") if path.is_file()]
    assert all(path.parent == empty_home and b"Llanfair" not in path.read_bytes() for path in left)


def test_deleting_an_upload_deletes_its_run_in_a_newer_format(stored, empty_home):
    upload, path = uploads.keep("ward.csv", b"a,b\n1,2\n"), stored.folder / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 3, "origin": upload}))
    delete_upload(upload)
    assert list(empty_home.glob("tables/*")) == []
