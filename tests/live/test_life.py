"""A student's whole life: a changing course, upgrades, history, and being forgotten."""

import random
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tutor_sim as ts
from tests.live.servers import PASSWORD, sql
from tutor_sim.live import calls

DAY, START = 86_400, 1_700_000_000
BKT = {"kind": "bkt", "prior": 0.2, "learn": 0.15, "guess": 0.2, "slip": 0.1}
COURSE = {"skills": ["add", "carry", "times"], "items_per_skill": 4}
CHAIN = [{"kind": "placement", "items": 2}, {"kind": "ask-teacher", "after": 2}, "leitner", "zpdes"]
RELEASED = Path(__file__).parents[1] / "released/0.1.0.tar.xz"


def opened(log=None, name="t", course=COURSE, items=None, upgrade=False, **tutor):
    tutors = {name: {"tracer": BKT} | tutor}
    scenario = {"curriculum": course, "populations": {"p": BKT}, "tutors": tutors}
    return ts.Tutor.from_scenario(scenario, name, log=log, items=items, upgrade=upgrade)


def practise(tutor, student, answers, start=START):
    choices = []
    for step, answer in enumerate(answers):
        choices.append(choice := tutor.next(student, now := start + 60 * step))
        if choice.action == "help":
            tutor.helped(student, now + 20)
        elif choice.item:
            tutor.observe(student, choice.item, answer == "1", now + 20)
    return choices


def history(students=("ada", "bo"), items=("add.1", "add.2", "carry.1"), start=START - DAY):
    rows = [
        (student, item, item.split(".")[0], (at + len(student)) % 2, start + 60 * at)
        for student in students
        for at, item in enumerate(items)
    ]
    return pl.DataFrame(rows, ["student", "item", "skill", "correct", "time"], orient="row")


def write_items(path, names):
    path.write_text("item,skill\n" + "".join(f"{name},{name.split('.')[0]}\n" for name in names))
    return path


def test_a_scenario_gives_the_tutor_that_its_run_does(tmp_path):
    scenario = ts.load_scenario("quickstart", {"students": 5, "pilot.students": 30})
    ts.run(scenario, tmp_path / "runs.sqlite")
    ts.Tutor.from_scenario(scenario, "bkt-95", population="irt").save(tmp_path / "t.json")
    of_run = ts.Tutor.from_run(tmp_path / "runs.sqlite", "bkt-95", population="irt")
    assert practise(ts.Tutor.load(tmp_path / "t.json"), 1, "10111") == practise(of_run, 1, "10111")
    with pytest.raises(ts.InputError, match="Did you mean 'bkt-95'"):
        ts.Tutor.from_scenario(scenario, "bkt95")


def test_a_calibrated_tutor_takes_every_answer_on_its_skills(tmp_path, practised):
    course = ts.Curriculum.uniform(["a", "b"], 120)
    answers = practised(ts.Population.of_kind("bkt")(), course, 40, 20)
    ts.calibrate(answers, tmp_path, models="growth", resamples=10)
    scenario = ts.load_scenario(tmp_path / "scenario.toml")
    tutor = ts.Tutor.from_scenario(scenario, next(iter(scenario.tutors)))
    assert all(
        tutor.observe(*row) for row in answers.to_frame()["student", "item", "correct"].rows()
    )


def test_a_new_skill_has_pooled_parameters_and_retired_items_still_count(tmp_path):
    items = write_items(tmp_path / "items.csv", ["new.1", "carry.2", "carry.9"])
    tutor = opened(items=items, tracer=BKT | {"prior": [0.1, 0.2, 0.6]})
    assert tutor.progress("ada")["skill", "belief"].rows() == [
        ("carry", pytest.approx(0.2)),
        ("new", pytest.approx(0.3)),
    ]
    assert tutor.observe("ada", "carry.1", True)
    assert tutor.progress("ada")["attempts"].to_list() == [1, 0]


class FirstItem(ts.Sequencer):
    def choose(self, view, who, now):
        skill = view.first_open[who]
        return view.practise_item(
            who, np.where(skill < 0, -1, self.curriculum.q_matrix.argmax(0)[skill])
        )


@pytest.mark.parametrize(
    "sequencer",
    [
        "blocked",
        "interleaved",
        "weakest",
        "random",
        "prerequisites",
        "target-success",
        "oatutor",
        "planner",
        CHAIN,
        FirstItem(),
    ],
    ids=lambda each: each if isinstance(each, str) else type(each).__name__,
)
def test_no_sequencer_offers_a_retired_item(sequencer, tmp_path):
    on_offer = {"carry.2", "carry.9", "new.1"}
    items = write_items(tmp_path / "items.csv", sorted(on_offer))
    with opened(log := tmp_path / "live.sqlite", sequencer=sequencer) as before:
        practise(before, "ada", "10101")
    with opened(log, items=items, upgrade=True, sequencer=sequencer) as tutor:
        for student in ("ada", "bo"):
            choices = practise(tutor, student, "01" + "1" * 14, START + DAY)
            assert {
                each.item for each in choices if each.action in ("practise", "assess")
            } <= on_offer
            assert set(tutor.progress(student)["status"]) == {"mastered"}


@pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
def test_every_released_model_takes_new_items_and_retires_others(tmp_path):
    with tarfile.open(RELEASED) as archive:
        archive.extractall(tmp_path, filter="data")
    (items := tmp_path / "new.csv").write_text("item,skill\ncarry 1,carry\nfresh,carry\nx,other\n")
    for model in (tmp_path / "models").iterdir():
        tutor = ts.Tutor.load(model, items=items)
        tutor.observe("ada", "add 1", True, START)
        choices = [each for each in practise(tutor, "ada", "1011") if each.item]
        assert {each.item for each in choices} <= {"carry 1", "fresh", "x"}, model
        assert all(0 <= each.p_correct <= 1 for each in choices), model


def test_replay_gives_the_state_that_living_through_it_did(log):
    settings = {"tracer": BKT | {"forget": 0.02}, "sequencer": CHAIN}
    settings["mastery"] = {"kind": "threshold", "at": 0.9, "lapses_below": 0.6}
    lived, luck = opened(**settings), random.Random(1)
    with opened(log, **settings) as replayed:
        for day in range(5):
            answers = "".join(luck.choices("011", k=9))
            same = [practise(each, "ada", answers, START + day * DAY) for each in (lived, replayed)]
            assert same[0] == same[1]
            logged = sql(log, "SELECT count(*) FROM decisions")
            sql(log, "UPDATE students SET revision = 0")
            assert_frame_equal(
                *(each.progress("ada", START + day * DAY) for each in (lived, replayed))
            )
            assert sql(log, "SELECT count(*) FROM decisions") == logged


def test_students_of_a_batch_do_not_leak_into_each_other(tmp_path, practised):
    course = ts.Curriculum.uniform(["a", "b"], 6)
    answers = practised(ts.Population.of_kind("bkt")(), course, 20, 8)
    ts.fit(answers, "multiscale").save(file := tmp_path / "model.json")
    alone = ts.Tutor.load(file)
    with ts.Tutor.load(file, log=tmp_path / "live.sqlite") as shared:
        for turn in range(4):
            for student in range(3):
                own = "01101"[: 1 + 2 * student]  # So that their arrays differ in width.
                start = START + turn * DAY
                assert practise(shared, student, own, start) == practise(alone, student, own, start)
        batch = [calls.choose(student, START + 9 * DAY) for student in (0, 1, 2, 1, 3)]
        assert shared._students.do_all(batch) == [
            alone.next(each.student, START + 9 * DAY) for each in batch
        ]


def test_an_upgrade_replays_every_answer_and_other_workers_follow(log):
    reordered = COURSE | {"skills": ["new", "times", "add", "carry"]}
    new = {"course": reordered, "tracer": BKT | {"learn": 0.4}, "sequencer": "interleaved"}
    with opened(log) as worker:
        choices = practise(worker, "ada", "1011")
        worker.observe("ada", "times.1", True, START + 500, response_id="r")
        waiting = worker.next("ada", START + 600)
        with pytest.raises(ts.InputError, match="differs in its model, sequencer, items"):
            opened(log, **new)
        opened(log, upgrade=True, **new).close()
        opened(log, upgrade=True, **new).close()
        assert not worker.observe("ada", "times.1", True, response_id="r")
        worker.observe("ada", waiting.item, False, START + 630)
        fresh = opened(**new)
        answered = [*(each.item for each in choices), "times.1", waiting.item]
        for item, answer in zip(answered, "101110", strict=True):
            fresh.observe("ada", item, answer == "1")
        assert_frame_equal(worker.progress("ada"), fresh.progress("ada"))
        (last,) = practise(worker, "ada", "1", START + 700)
    assert sql(log, "SELECT version FROM responses ORDER BY step") == [(1,)] * 6 + [(2,)]
    (story,) = ts.replay(log, "ada")
    assert story.responses["item"].to_list() == [*answered, last.item]
    assert story.responses["reason"][-2:].to_list() == ["first open skill", "next skill in turn"]
    # Each answer is scored by the version that was in use.
    predicted = ts.evaluate(log).predictions["p_correct"].gather([0, 1, 2, 3, 6])
    assert predicted.to_list() == pytest.approx([each.p_correct for each in [*choices, last]])
    with pytest.warns(ts.InputWarning, match="version 2 is used"), opened(log) as restarted:
        assert restarted.versions[0]["version"] == 2


def test_an_upgrade_that_fails_changes_nothing(log, tmp_path):
    for name, tutor in {
        "a": opened(name="a"),
        "b": opened(name="b"),
        "c": opened(name="c"),
    }.items():
        tutor.save(tmp_path / name)
    ts.Tutor.load([tmp_path / "a", tmp_path / "b"], log=log).close()
    opened(name="a", sequencer="random").save(tmp_path / "a")
    with pytest.raises(ts.InputError, match="holds a test of a, b"):
        ts.Tutor.load([tmp_path / "a", tmp_path / "c"], log=log, upgrade=True)
    with pytest.raises(ts.InputError, match="cannot upgrade an unknown tutor 'c'"):
        ts.Tutor.load(tmp_path / "c", log=log, upgrade=True)
    assert sql(log, "SELECT version FROM versions") == [(1,), (1,)]


def test_a_model_file_refits_the_tutor_that_has_its_kind(log, tmp_path):
    with opened(log, mastery="streak") as tutor:
        tutor.save(saved := tmp_path / "t.json")
        for student in range(4):
            practise(tutor, student, "1011")
    model = ts.fit(log, "bkt")
    model.save(refit := tmp_path / "refit.json")
    with ts.Tutor.load(refit, log=log, upgrade=True) as tutor:
        assert tutor.versions == [{"name": "t", "version": 2, "skills": 3, "items": 12}]
        assert tutor.progress("new")["belief"][0] == pytest.approx(model.parameters["prior"][0])
        assert [each.skill for each in practise(tutor, "new", "1111")] == ["add"] * 3 + ["carry"]
    for file, models in ((refit, ()), (saved, refit)):
        with ts.Tutor.load(file, model=models, log=log) as tutor:
            assert (tutor.name, tutor.versions[0]["version"]) == ("t", 2)


def test_a_history_counts_as_answers_do_and_only_once(log):
    answers = history(items=("add.1", "add.1", "add.77", "carry.1", "other.1"))
    with opened(log) as tutor:
        assert tutor.import_history(answers) == ts.Imported(8, 0, 0, 2)
        assert tutor.import_history(answers) == ts.Imported(0, 8, 0, 2)
        one_by_one = opened()
        for item, correct in answers.filter(student="bo")["item", "correct"].head(4).rows():
            one_by_one.observe("bo", item.replace("77", "2"), correct)
        assert_frame_equal(tutor.progress("bo"), one_by_one.progress("bo"))
        assert "add.77" not in {each.item for each in practise(tutor, "bo", "0" * 12)}

        # A later export has an earlier month too, and the answers that the tutor has already.
        earlier, live = history(start=START - 30 * DAY), history(["bo"], start=START + 20)
        tutor.forget("ada")
        assert tutor.import_history(pl.concat([earlier, answers, live])) == ts.Imported(3, 7, 8, 1)
        assert tutor.progress("bo")["attempts"].to_list() == [17, 2, 0]
    frame = ts.read_log(log).to_frame()
    assert set(frame["student"]) == {"bo"}
    assert frame["time"].is_sorted()


def test_a_history_needs_neither_times_nor_skills(tmp_path):
    with opened(tmp_path / "live.sqlite") as tutor:
        bare = history().drop("time", "skill")
        assert [tutor.import_history(bare).added for _ in range(2)] == [6, 0]
        assert tutor.progress("ada")["attempts"].to_list() == [2, 1, 0]
        with pytest.raises(ts.InputError, match="none of its items"):
            tutor.import_history(history(items=["other.1"]))


def test_a_forgotten_student_is_gone_from_every_worker(log):
    with opened(log, sequencer=CHAIN) as one, opened(log, sequencer=CHAIN) as other:
        practise(one, "ada", "1100011111111")
        one.observe("ada", "add.1", True, response_id="r")
        one.score("ada", "post", 0.5)
        tables = "students", "responses", "response_ids", "decisions", "visits", "tests"
        assert all(sql(log, f"SELECT 1 FROM {table}") for table in tables)
        other.forget("ada")
        assert_frame_equal(one.progress("ada"), one.progress("nobody"))
        assert not any(sql(log, f"SELECT 1 FROM {table}") for table in tables)
        assert one.observe("ada", "add.1", True, response_id="r")
        assert one.progress("ada")["attempts"].sum() == 1


def test_forgetting_leaves_no_trace_in_the_file_or_its_wal(tmp_path):
    def stored():
        # Closing the file in this process would drop the tutor's locks.
        return subprocess.check_output(["cat", *tmp_path.glob("live*")])

    names = [f"student-{random.Random(number).getrandbits(64):x}" for number in range(400)]
    with opened(tmp_path / "live.sqlite") as tutor:
        tutor.import_history(history(names))
        for name in names[::40]:
            tutor.observe(name, "add.1", True, response_id=f"of {name}")
            assert name.encode() in stored()
            tutor.forget(name)
            assert name.encode() not in stored()


def test_a_tutor_without_a_log_forgets_too(tmp_path):
    tutor = opened()
    practise(tutor, "lovelace", "111")
    tutor.forget("lovelace")
    assert tutor.progress("lovelace")["attempts"].sum() == 0
    tutor.save(tmp_path / "t.json")
    assert "lovelace" not in (tmp_path / "t.json").read_text()


@pytest.mark.parametrize("logged", [False, True])
def test_an_item_under_two_skills_is_never_credited_to_the_wrong_one(logged, tmp_path):
    course = ts.Curriculum(
        skills=["a", "b"], items=["q", "q", "both"], item_skills=[[0], [1], [0, 1]]
    )
    with opened(tmp_path / "live.sqlite" if logged else None, course=course) as tutor:
        with pytest.raises(ts.InputError, match="'q' is under a, b: say which"):
            tutor.observe("ada", "q", True)
        with pytest.raises(ts.InputError, match="not 'c'"):
            tutor.observe("ada", "q", True, skill="c")
        tutor.observe("ada", "q", False, skill="b")
        assert tutor.progress("ada")["attempts"].to_list() == [0, 1]
        while tutor.next("ada").item != "q":
            tutor.observe("ada", "both", False)
        before = tutor.progress("ada")["attempts"]
        tutor.observe("ada", "q", False, skill="b")  # And not the skill that it was offered for.
        assert (tutor.progress("ada")["attempts"] - before).to_list() == [0, 1]


def test_a_time_in_milliseconds_is_refused_and_an_old_one_is_mended(tmp_path, monkeypatch):
    log, settings = (
        tmp_path / "live.sqlite",
        {"mastery": "streak", "sequencer": ["leitner", "blocked"]},
    )
    with opened(log, **settings) as tutor:
        with pytest.raises(ts.InputError, match="not milliseconds"):
            tutor.observe("ada", "add.1", True, time.time() * 1000)
        with monkeypatch.context() as released:
            released.setattr(calls, "_FURTHEST_AHEAD", np.inf)
            for now in (START, START * 1000, START + 60):
                tutor.observe("ada", "add.1", True, now)
        assert tutor.next("ada", START + 2 * DAY).reason == "its box is due"
    assert sql(log, "SELECT max(time) FROM responses") == [(START,)]


@pytest.mark.parametrize("hour", [0.5, 9, 23.5])
def test_leitners_days_are_the_same_in_every_time_zone(hour):
    tutor, start = (
        opened(mastery="streak", sequencer=["leitner", "blocked"]),
        20_000 * DAY + hour * 3600,
    )
    practise(tutor, "ada", "111", start)
    due = [tutor.next("ada", start + hours * 3600).skill == "add" for hours in (1, 8, 20, 24)]
    assert due == [False, False, True, True]


@pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
def test_a_released_log_can_be_upgraded_and_reported(tmp_path):
    with tarfile.open(RELEASED) as archive:
        archive.extractall(tmp_path, filter="data")
    log = tmp_path / "live.sqlite"
    assert len(ts.read_log(log)) == ts.load_live(log).weeks["responses"].sum() == 52
    with ts.Tutor.from_run(tmp_path / "runs.sqlite", "helping", run=1, log=log) as tutor:
        before = [tutor.progress(name, 3 * DAY) for name in ("ada", "007", "Zoë")]
        sql(log, "UPDATE students SET revision = 0")
        for name, then in zip(("ada", "007", "Zoë"), before, strict=True):
            assert_frame_equal(tutor.progress(name, 3 * DAY), then)
    ts.fit(tmp_path / "answers.csv", "irt").save(tmp_path / "refit.json")
    with ts.Tutor.load(tmp_path / "refit.json", log=log, upgrade=True) as tutor:
        assert tutor.progress("ada")["attempts"].sum() >= 7


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tutor:{secret}@127.0.0.1:{port}/absent",
        "postgresql://tutor:{secret}x@127.0.0.1:{port}/postgres",
        "postgresql://tutor:x@{secret}@127.0.0.1:{port}/postgres",
        "postgresql://tutor:x?a={secret}@127.0.0.1:{port}/postgres",
        "postgresql://tutor:{secret}@127.0.0.1:port/postgres",
        "postgresql://127.0.0.1:{port}/absent?user=tutor&password={secret}",
        "mysql://tutor:{secret}@127.0.0.1:{port}/postgres",
    ],
)
def test_no_error_shows_a_password(url, postgres, cli):
    opened().save("t.json")
    url = url.format(secret=PASSWORD, port=postgres.port)
    for words in (
        "runs",
        "report",
        "fit",
        "watch",
        "serve t.json --prepare-only --log",
        "run quickstart --db",
        "serve --log live.sqlite",
    ):
        printed = cli(*words.split(), url)
        assert (printed.code, PASSWORD in printed.out + printed.err) == (2, False)
    assert [path.name for path in Path().iterdir()] == ["t.json"]


def test_another_programs_database_is_left_alone(postgres):
    sql(log := postgres.new_database(), "CREATE TABLE students (name text)")
    with pytest.raises(ts.InputError, match="another program's tables"):
        opened(log)
    assert sql(log, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == [
        ("students",)
    ]
