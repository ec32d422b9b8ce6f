import json
import pickle

import pytest

from approxsw.errors import InputError
from approxsw.prediction.model_file import dump_predictor, load_predictor
from tests.prediction.histories import past_job
from tests.support.tools import ROOT

FIRST_FORMAT = ROOT / "tests/formats/predictor-1/model.json"


def changed(**fields):
    return json.dumps(json.loads(FIRST_FORMAT.read_bytes()) | fields).encode()


def test_a_model_of_version_1_still_chooses_the_same_tasks(tmp_path):
    model = load_predictor(FIRST_FORMAT)
    parts = [model.parts_for(sample.features, 32) for sample in past_job(9).samples]
    assert [task for task, count in enumerate(parts) if count] == [92, 93, 94, 95]
    saved = "\ufeff" + dump_predictor(model).decode().replace("\n", "\r\n")
    (tmp_path / "model").write_bytes(saved.encode())
    assert load_predictor(tmp_path / "model") == model


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: b"", "is damaged, or is not a model"),
        (lambda: changed()[:200], "is damaged, or is not a model"),
        (lambda: pickle.dumps({"version": 1}), "is damaged, or is not a model"),
        (lambda: b'{"version": 1, "tasks": 3}', "is not a predictor's model"),
        (lambda: b'{"format": "approxsw-predictor", "version": 1}', "it has no 'delay'"),
        (lambda: changed(version=2), "Upgrade approxsw"),
        (lambda: changed(time=[["colour", 1, 2, 3]]), "'colour' is not a feature"),
        (lambda: changed(static_time=[["rate", 1, 2, 3]]), "'rate' is not a feature"),
        (lambda: changed(error=[float("nan")]), "nan is not a number"),
        (lambda: changed(error=[10**400]), "damaged model"),
        (lambda: changed(time=7), "damaged model"),
        (lambda: changed(thresholds=[1]), "damaged model"),
        (lambda: changed(importance=[]), "damaged model"),
        (lambda: changed(typical_seconds=0), "a time is too short"),
    ],
)
def test_a_damaged_or_foreign_file_is_named(tmp_path, make, problem):
    (tmp_path / "model").write_bytes(make())
    with pytest.raises(InputError, match=problem):
        load_predictor(tmp_path / "model")
