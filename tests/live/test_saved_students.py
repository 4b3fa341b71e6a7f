import json

import pytest

import tutor_sim as ts
from tutor_sim.live import in_memory


@pytest.fixture(params=["bkt", "multiscale"])
def saved(request, tmp_path, monkeypatch):
    """Seven students with histories of different lengths, saved three at a time."""
    monkeypatch.setattr(in_memory, "_STUDENTS_AT_ONCE", 3)
    ts.run("quickstart", db := tmp_path / "runs.sqlite", students=10)
    ts.fit(ts.read_log(db), request.param).save(tmp_path / "model.json")
    tutor = ts.Tutor.load(tmp_path / "model.json")
    for student in range(7):
        for step in range(student):
            item = tutor.next(student, now=60.0 * step).item
            tutor.observe(student, item, step % 3 > 0, now=60.0 * step + 9, response_id=step)
    tutor.save(tmp_path / "tutor.json")
    return tutor, tmp_path / "tutor.json"


def test_students_saved_together_each_go_on_as_they_were(saved):
    tutor, loaded = saved[0], ts.Tutor.load(saved[1])
    for student in range(1, 7):
        choice = tutor.next(student, now=900.0)
        assert loaded.next(student, now=900.0) == choice
        assert not loaded.observe(student, choice.item, True, now=901.0, response_id=student - 1)


def test_the_damaged_one_among_them_is_named(saved):
    data = json.loads(saved[1].read_text())
    data["students"]["5"]["state"] = "AAAA"
    saved[1].write_text(json.dumps(data))
    with pytest.raises(ts.InputError, match="state of '5' is damaged"):
        ts.Tutor.load(saved[1])
