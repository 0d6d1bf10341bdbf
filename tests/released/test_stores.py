"""Stores that the first release wrote. The files are never made again."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

from qdebug.campaigns import store as stores
from qdebug.campaigns.morph.results import Reduction, TrialOutcome
from tests.support.commands import qdebug

SAVED = Path(__file__).parent / "stores"


@pytest.fixture(autouse=True)
def a_later_release(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "__version__", "99.0")
    monkeypatch.chdir(shutil.copytree(SAVED, tmp_path / "copy"))


def test_triage_takes_every_record_from_the_store():
    shutil.unpack_archive("records.zip")
    found = qdebug("triage", "records", "--jobs", 0, "--store", "triage-store.jsonl", "--format", "json").json
    assert sorted(record["verdict"] for record in found["records"]) == ["clean", "platform"]
    assert Path("triage-store.jsonl").read_bytes() == (SAVED / "triage-store.jsonl").read_bytes()


def test_every_result_of_morph_is_read_whole():
    """Their keys hold the SDKs' versions, so a campaign would find them only beside the same SDKs."""
    path = Path("morph-store.jsonl")
    entries = [json.loads(line) for line in path.read_text("utf-8").splitlines()[1:]]
    assert len(entries) == 6
    with stores.open_store(path, "morph", "") as store:
        for entry in entries:
            kind = Reduction if "cause" in entry["result"] else TrialOutcome
            assert asdict(store.get(entry["input"], kind)) == entry["result"]
