import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tutor_sim as ts
from tutor_sim.store.reader import open_run

BKT = {"kind": "bkt", "prior": [0.2, 0.96, 0.3], "learn": 0.15, "guess": 0.2, "slip": 0.1}
TUTORS = {
    "bkt": {"tracer": BKT},
    "random": {"mastery": "streak", "sequencer": "random"},
    "chain": {
        "tracer": BKT | {"forget": 0.01},
        "mastery": {"kind": "threshold", "at": 0.9, "lapses_below": 0.6},
        "sequencer": [
            {"kind": "placement", "items": 3, "known_at": 0.8},
            {"kind": "ask-teacher", "after": 2},
            "leitner",
            "zpdes",
        ],
    },
}
SCENARIO = {
    "seed": 7,
    "students": 6,
    "curriculum": {"skills": 3, "items_per_skill": 20},
    "schedule": {"sessions": 5, "minutes": 6},
    "classes": {"help_minutes": 0.2},
    "populations": {"all": BKT | {"prior": 0.1, "forget": 0.05}},
    "tutors": TUTORS,
}


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    path = tmp_path_factory.mktemp("live") / "runs.sqlite"
    ts.run(SCENARIO, path)
    return path


def events(db, tutor, table):
    with open_run(db) as run:
        return run.table(table, arm=run.arms(tutor=tutor)[0].number).drop("arm")


def count(db, table):
    with closing(sqlite3.connect(db)) as connection:
        return connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def act_out(db, name, tutors):
    """Feed a run's events to each of `tutors` in turn, and hold every choice to the run's."""
    rows = events(db, name, "visits").to_dicts() + events(db, name, "named_responses").to_dicts()
    rows.sort(key=lambda row: (row["time"], row["student"]))
    for index, row in enumerate(rows):
        student, tutor = row["student"], tutors(index)
        choice = tutor.next(student, row["time"])
        if "waited" in row:
            assert choice.action == "help"
            if row["seconds"]:
                tutor.helped(student, row["time"] + row["waited"] + row["seconds"])
            continue
        fields = ("item", "skill", "reason", "probability", "p_correct")
        assert [getattr(choice, field) for field in fields] == [row[field] for field in fields]
        tutor = tutors(index + 0.5)
        tutor.observe(student, choice.item, row["correct"], row["time"] + row["seconds"])
    return rows


@pytest.mark.parametrize("name", TUTORS)
def test_it_makes_the_simulations_choices(db, name):
    tutor = ts.Tutor.from_run(db, name)
    rows = act_out(db, name, lambda _: tutor)
    if name == "chain":
        reasons = {row.get("reason", "help") for row in rows}
        assert reasons == {"placement test", "help", "its box is due", "learning progress"}
        assert "wait" in {tutor.next(student, 4.01 * 86_400).action for student in range(6)}


@pytest.mark.parametrize("name", ["bkt", "chain"])
def test_it_logs_the_simulations_events_across_restarts(db, name, tmp_path):
    log = tmp_path / "live.sqlite"
    latest = [ts.Tutor.from_run(db, name, log=log)]

    def restarted(turn):
        if turn % 20.5 == 0:  # Some restarts fall between a choice and its answer.
            latest[0].close()
            latest[0] = ts.Tutor.from_run(db, name, log=log)
        return latest[0]

    for student in range(6):
        latest[0].enrol(student)
    act_out(db, name, restarted)
    latest[0].close()
    for table, truth in (("responses", ["known", "true_p_correct"]), ("decisions", ["known"])):
        live, simulated = events(log, name, table), events(db, name, table)
        assert live.select(truth).null_count().row(0) == (len(live),) * len(truth)
        apart = [*truth, "^version|action$"]
        assert_frame_equal(live.drop(apart), simulated.drop(apart), rel_tol=1e-12, abs_tol=1e-9)
    assert len(events(log, name, "visits")) == (events(db, name, "visits")["seconds"] > 0).sum()


def test_a_file_carries_the_tutor_and_its_students(db, tmp_path):
    file, latest = tmp_path / "tutor.json", [ts.Tutor.from_run(db, "chain")]

    def reloaded(turn):
        if turn % 40.5 == 0:
            latest[0].save(file)
            latest[0] = ts.Tutor.load(file)
        return latest[0]

    act_out(db, "chain", reloaded)
    with pytest.raises(ts.InputError, match="saved with students"):
        ts.Tutor.load(file, log=tmp_path / "live.sqlite")


def test_a_model_file_gives_bayes_rule_for_an_item_that_the_app_chose(db, tmp_path):
    settings = {"prior": 0.2, "learn": 0.15, "guess": 0.2, "slip": 0.1}
    ts.fit(ts.read_log(db, tutor="bkt"), "bkt", **settings).save(tmp_path / "model.json")
    tutor = ts.Tutor.load(tmp_path / "model.json")
    tutor.observe("Zoë", "skill-3.4", True, datetime(2027, 1, 4, tzinfo=UTC))
    known = 0.2 * 0.9 / (0.2 * 0.9 + 0.8 * 0.2)
    progress = tutor.progress("Zoë")
    assert progress["belief"].to_list() == pytest.approx([0.2, 0.2, known + (1 - known) * 0.15])
    assert progress["attempts"].to_list() == [0, 0, 1]


@pytest.mark.parametrize("logged", [False, True])
def test_threads_lose_nothing_and_a_repeated_id_counts_once(db, tmp_path, logged):
    def answer(number):
        student = f"s{number % 5}"
        tutor.next(student)
        return tutor.observe(student, "skill-1.1", False, response_id=number)

    log = tmp_path / "live.sqlite" if logged else None
    with ts.Tutor.from_run(db, "bkt", log=log) as tutor, ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(answer, sorted([*range(100)] * 2))) == 100
        assert [tutor.progress(f"s{each}")["attempts"][0] for each in range(5)] == [20] * 5
        tutor.save(tmp_path / "tutor.json")
    with ts.Tutor.load(tmp_path / "tutor.json", log=log) as tutor:
        assert not answer(3)
    assert not logged or count(log, "responses") == 100


def test_nothing_is_lost_when_another_process_shares_the_log_and_is_killed(db, tmp_path):
    log = tmp_path / "live.sqlite"
    script = f"""
import os, tutor_sim as ts
with ts.Tutor.from_run({str(db)!r}, "bkt", log={str(log)!r}) as tutor:
    tutor.observe("ada", "skill-1.2", False)
tutor = ts.Tutor.from_run({str(db)!r}, "bkt", log={str(log)!r})
tutor.observe("ada", "skill-1.3", False)
os._exit(0)
"""
    with ts.Tutor.from_run(db, "bkt", log=log) as tutor:
        tutor.observe("ada", "skill-1.1", False)
        assert ts.runs(log)["status"].to_list() == ["live"]  # Reading must not drop its locks.
        subprocess.run([sys.executable, "-c", script], check=True)
        tutor.observe("ada", "skill-1.4", False)
        assert tutor.progress("ada")["attempts"][0] == 4
    (story,) = ts.replay(log, "ada")
    assert story.responses["item"].to_list() == [f"skill-1.{number}" for number in (1, 2, 3, 4)]
    assert ts.runs(log).select("students", "responses").row(0) == (1, 4)


def test_a_write_that_fails_changes_nothing(db, tmp_path):
    log = tmp_path / "live.sqlite"
    with ts.Tutor.from_run(db, "bkt", log=log) as tutor, closing(sqlite3.connect(log)) as other:
        other.execute(
            "CREATE TRIGGER full BEFORE INSERT ON responses BEGIN SELECT RAISE(FAIL, 'full'); END"
        )
        with pytest.raises(ts.InputError, match="changed nothing"):
            tutor.observe("ada", "skill-1.1", True, response_id="a")
        other.execute("DROP TRIGGER full")
        assert tutor.observe("ada", "skill-1.1", True, response_id="a")
        assert tutor.progress("ada")["attempts"][0] == count(log, "responses") == 1


def test_a_log_refuses_a_changed_tutor(db, tmp_path):
    file, log = tmp_path / "tutor.json", tmp_path / "live.sqlite"
    with ts.Tutor.from_run(db, "bkt", log=log) as tutor:
        tutor.save(file)
    saved = json.loads(file.read_text())
    saved["tutor"]["mastery"]["at"] = 0.5
    file.write_text(json.dumps(saved))
    with pytest.raises(ts.InputError, match="a different tutor named bkt"):
        ts.Tutor.load(file, log=log)
    with pytest.raises(ts.InputError, match="live tutor's log"):
        ts.load_run(log)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ada", "skill-1.21", True), "Did you mean 'skill-1.2'"),
        (("ada", "skill-1.1", "0"), "True or False"),
        (("ada", "skill-1.1", 0.5), "True or False"),
        ((None, "skill-1.1", True), "student must be"),
        (("ada", "skill-1.1", True, float("nan")), "a time must be"),
    ],
)
def test_bad_answers_are_refused_and_not_counted(db, arguments, message):
    tutor = ts.Tutor.from_run(db, "bkt")
    with pytest.raises(ts.InputError, match=message):
        tutor.observe(*arguments, response_id=1)
    assert tutor.progress("ada").select(pl.sum("attempts")).item() == 0
    assert tutor.observe("ada", "skill-1.1", True, response_id=1)


def test_bad_sources_are_named(db):
    with pytest.raises(ts.InputError, match="Did you mean 'chain'"):
        ts.Tutor.from_run(db, "chian")
    with pytest.raises(ts.InputError, match=r"runs\.sqlite: not a tutor or model file"):
        ts.Tutor.load(db)


def test_a_swept_arm_has_its_own_seed_and_curriculum(tmp_path):
    bkt = BKT | {"prior": 0.2}
    plain = {"populations": {"all": bkt}, "tutors": {"bkt": {"tracer": bkt}}}
    sweep = {"seed": [7, 8], "curriculum.skills": [3, 4]}
    ts.run(SCENARIO | plain | {"sweep": sweep}, db := tmp_path / "runs.sqlite")
    (story,) = ts.replay(db, 2, population="all (seed=8, skills=3)")
    tutor = ts.Tutor.from_run(db, "bkt", population=story.population)
    assert tutor.next(2).item == story.responses["item"][0]
    wider = ts.Tutor.from_run(db, "bkt", population="all (seed=7, skills=4)")
    assert len(wider.progress(2)) == 4


def test_a_log_is_scored_and_exported_under_its_students_ids(db, tmp_path):
    log = tmp_path / "live.sqlite"
    with ts.Tutor.from_run(db, "bkt", log=log) as tutor:
        tutor.enrol("absent")
        for student, correct in (("bo", True), ("007", False), ("bo", True)):
            tutor.observe(student, tutor.next(student).item, correct)
    ts.export(log, tmp_path / "answers.csv")
    for source in (log, tmp_path / "answers.csv"):
        assert sorted(ts.read_log(source).to_frame()["student"]) == ["007", "bo", "bo"]
    scores, logged = ts.evaluate(log).scores, events(log, "bkt", "responses")
    assert scores["mse"][0] == pytest.approx(
        ((logged["p_correct"] - logged["correct"]) ** 2).mean()
    )
    assert "belief_auc" not in scores.columns
