import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dro.data import catalogue, downloads
from dro.data.catalogue import Download
from dro.data.sets.ddxplus import diagnosis_facts
from dro.data.sets.states import STATES
from dro.data.table import load_table
from dro.errors import UserError
from dro.experiment import Data, preset, presets
from dro.groups.splits import Role
from dro.groups.study import study_of
from tests.helpers import mock_server

ROWS = {
    "ddxplus-simulated": 20_000,
    "ddxplus": 74_442,
    "nhefs": 1_629,
    "stroke": 19_285,
    "heart": 920,
    "support2": 9_105,
    "readmission": 101_766,
    "dg-generated": 1_500,
    "dg15": 1_500,
    "dg60": 6_000,
    "tpt48": 48 * 133,
    "ddxplus-full": 1_292_579,
}


@pytest.mark.parametrize("name", presets())
def test_every_preset_is_ready_to_train(name, downloaded):
    downloaded(source := preset(name).experiment.data.source)
    study = study_of(preset(name).experiment)
    study.check()
    assert len(study.table.frame) == ROWS[source] and study.table.source.credit


def test_the_age_split_is_the_papers_and_in_english(downloaded):
    downloaded("ddxplus")
    study = study_of(preset("ddxplus-age").experiment)
    frame, tested = study.table.frame, study.roles[0] == Role.TEST
    assert tested.sum() == 34_295 and (tested == (frame["age"] > 40)).all()
    assert len(study.table.classes) == 23 and set(study.table.classes) <= set(diagnosis_facts())
    assert all("?" in symptom for symptom in frame["first symptom"].cat.categories)


def test_temperature_windows_share_no_month_across_training_and_validation(downloaded):
    downloaded("tpt48")
    study = study_of(preset("tpt48-north-south").experiment)
    assert study.table.frame.iloc[0, :3].tolist() == [43.0, 49.2, 55.2]
    starts = np.arange(len(study.roles[0])) % 133
    assert starts[study.roles[0] == Role.TRAIN].max() + 12 <= starts[study.roles[0] == Role.VALIDATION].min()
    assert set(starts[study.roles[0] == Role.TEST] % 12) == {0}


def test_the_states_have_105_borders():
    assert len(STATES.positions) == 48 and len({frozenset(edge) for edge in STATES.edges}) == 105


def test_a_file_in_the_releases_format_is_recognised(tmp_path):
    rows = [
        (
            20 + n,
            "[['Croup', 1.0]]",
            "MF"[n % 2],
            ["Croup", "Anemia"][n % 2],
            str([f"E_{n % 3}", "E_9_@_V_1"]),
            f"E_{n % 3}",
        )
        for n in range(30)
    ]
    columns = ["AGE", "DIFFERENTIAL_DIAGNOSIS", "SEX", "PATHOLOGY", "EVIDENCES", "INITIAL_EVIDENCE"]
    pd.DataFrame(rows, columns=columns).to_csv(tmp_path / "release.zip", index=False)
    table = load_table(Data(source=str(tmp_path / "release.zip")))
    assert table.targets == ("PATHOLOGY",) and set(table.features) == {"AGE", "SEX", "EVIDENCES", "INITIAL_EVIDENCE"}
    assert table.frame["EVIDENCES"][1] == ["E_1", "E_9_@_V_1"] and table.source.nature == "synthetic patients"


def test_a_missing_data_set_says_how_to_get_it():
    with pytest.raises(UserError, match="dro fetch heart"):
        load_table(Data(source="heart"))


def test_a_download_is_kept_only_if_its_checksum_matches(tmp_path, monkeypatch):
    monkeypatch.setenv("DRO_DATA", str(tmp_path))
    with mock_server({"/t.csv": b"a,b\n"}) as (address, _):
        file = Download("set/t.csv", f"{address}/t.csv", hashlib.sha256(b"a,b\n").hexdigest())
        for wrong, cause in (
            (replace(file, sha256="0" * 64), "checksum"),
            (replace(file, url=f"{address}/gone"), "HTTP 404"),
        ):
            with pytest.raises(UserError, match=f"t.csv.*{cause}.*Get it from {wrong.url} and upload"):
                downloads.fetch(wrong)
            assert not file.present
        downloads.fetch(file)
    assert downloads.path_of(file).read_bytes() == b"a,b\n"


def test_a_download_tries_its_second_address(tmp_path, monkeypatch):
    monkeypatch.setenv("DRO_DATA", str(tmp_path))
    with mock_server({"/mirror": b"a,b\n"}) as (address, requested):
        downloads.fetch(
            Download("t.csv", f"{address}/gone", hashlib.sha256(b"a,b\n").hexdigest(), (f"{address}/mirror",))
        )
    assert requested == ["/gone", "/mirror"]


def test_a_download_is_retried_after_a_server_error(tmp_path, monkeypatch):
    monkeypatch.setenv("DRO_DATA", str(tmp_path))
    monkeypatch.setattr(downloads, "RETRY_DELAYS_SECONDS", (0, 0))
    with mock_server({}, error_status=503) as (address, requested), pytest.raises(UserError, match="HTTP 503"):
        downloads.fetch(Download("t.csv", f"{address}/busy", "0" * 64))
    assert requested == ["/busy"] * 3


@pytest.mark.parametrize(
    ("name", "row_count", "event_count", "patient"),
    [("support2", 9_105, 2_360, None), ("readmission", 101_766, 11_357, "patient")],
)
def test_hospital_data_sets(downloaded, name, row_count, event_count, patient):
    downloaded(name)
    table = load_table(Data(source=name))
    assert (len(table.frame), table.frame[table.targets[0]].cat.codes.sum()) == (row_count, event_count)
    assert table.patient == patient
    assert table.frame[list(table.features)].notna().any().all()


def test_a_pickle_with_another_checksum_is_never_opened(tmp_path, monkeypatch):
    monkeypatch.setenv("DRO_DATA", str(tmp_path))
    makes_a_folder = f"cos\nmkdir\n(V{(tmp_path / 'ran').as_posix()}\ntR.".encode()
    with pytest.raises(UserError, match="not the published file"):
        downloads.accept(catalogue.DG15, makes_a_folder)
    (tmp_path / "dg").mkdir()
    downloads.path_of(catalogue.DG15).write_bytes(makes_a_folder)
    with pytest.raises(UserError, match="not the published file"):
        load_table(Data(source="dg15"))
    assert not (tmp_path / "ran").exists()


def test_a_table_put_there_by_hand_is_judged_on_its_columns(tmp_path, monkeypatch):
    monkeypatch.setenv("DRO_DATA", str(tmp_path))
    downloads.accept(catalogue.STROKE, b"a,b\n1,2\n3,4\n")
    with pytest.raises(UserError, match=r"IST_corrected.csv.*AGE"):
        load_table(Data(source="stroke"))
