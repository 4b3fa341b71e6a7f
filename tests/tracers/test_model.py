import json
from pathlib import Path

import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.base.errors import InputError
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.specs import resolve_all

ODD_NAMES = ["Area (circle)", "C++", "1) add", "Brüche", "[bold]x", "=1+1", "*", "007"]


def rows_of(skill, sequences):
    return [(f"s{who}", skill, int(each)) for who, text in enumerate(sequences) for each in text]


def frame(rows):
    return pl.DataFrame(rows, ["student", "skill", "correct"], orient="row")


def test_odd_names_are_fitted_predicted_and_shown_as_they_are(cli):
    rows = [row for name in ODD_NAMES for row in rows_of(name, ["0011", "0111", "1011"])]
    frame(rows).write_csv("log.csv")
    assert set(cli("fit", "log.csv", "--json").json["parameters"]) == set(ODD_NAMES)
    for command in (["fit"], ["evaluate", "--model", "bkt", "--by", "skill"]):
        shown = cli(*command, "log.csv").out
        assert all(f"\n{name} " in shown for name in ODD_NAMES)


def test_thin_skills_are_flagged_with_the_reason(cli):
    skills = {
        "all right": ["111"] * 30,
        "all wrong": ["000"] * 30,
        "one answer each": ["1", "0"] * 30,
        "few students": ["0011" * 10] * 3,
        "few answers": ["01"] * 22,
    }
    rows = [row for skill, each in skills.items() for row in rows_of(skill, each)]
    frame(rows + rows_of("ample", ["0101", "0011"] * 15)).write_csv("log.csv")
    flags = cli("fit", "log.csv", "--model", "bernoulli", "--json").json["flags"]
    assert flags == {skill: [f"thin: {skill}"] for skill in skills}
    assert "(thin): 5 of 6" in cli("fit", "log.csv").out


def test_a_model_file_round_trips_and_holds_no_ids(tmp_path):
    rows = frame(rows_of("a", ["0011", "0111"])).with_columns(pl.col("student") + "-secret")
    model = ts.fit(rows, forgets=True, by_item="guess", bounds={"slip": [0, 0.3]})
    model.save(path := tmp_path / "model.json")
    assert ts.load_model(path).model_dump() == model.model_dump()
    assert "secret" not in path.read_text()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ({"student_keys": "AAAA"}, "student_keys"),
        ({"version": 99}, "newer"),
        ({"tracer": {"kind": "bkt"}}, "missing"),
        (
            {"tracer": {"kind": "clustered-bkt", "models": ["always-correct"], "cuts": [0.5]}},
            "match",
        ),
    ],
)
def test_a_damaged_model_file_is_refused(damage, message, cli):
    ts.fit(frame(rows_of("a", ["01"]))).save(path := Path("model.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    with pytest.raises(InputError, match=f"(?s)model.json.*{message}"):
        ts.load_model(path)


def test_models_are_named_as_they_were_given():
    specs = [
        "bkt bounds.guess=[0, 0.3] forgets=true",
        {"kind": "bkt", "slip": 0.1},
        Bkt(),
        "bkt",
        "average",
    ]
    models = resolve_all(specs, {"restarts": 2})
    assert list(models) == [specs[0], "bkt slip=0.1", "bkt", "bkt #4", "average"]
    assert models[specs[0]] == Bkt(bounds={"guess": (0, 0.3)}, forgets=True, restarts=2)
    with pytest.raises(InputError, match="Did you mean 'restarts'"):
        resolve_all("bkt", {"restart": 2})
