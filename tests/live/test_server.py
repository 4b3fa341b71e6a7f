"""`tutor-sim serve`, as another program meets it."""

import json
import os
import random
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import psutil
import pytest

import tutor_sim as ts
from tests.live.servers import PASSWORD, ROOT, Client, Server, sql
from tests.live.test_life import BKT, DAY, START, history, opened

ANSWER = {"student": "new", "item": "add.1", "correct": True}
PATHS = ["/enrol", "/forget", "/helped", "/next", "/observe", "/plan", "/progress", "/score"]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    opened().save(folder / "t.json")
    history().write_csv(folder / "old.csv")
    log = folder / "live.sqlite"
    with Server(
        folder / "t.json", "--log", log, "--history", folder / "old.csv", token=""
    ) as served:
        served.log = log
        yield served
        assert (served.stop(), served.errors) == (0, "")
    assert [file.name for file in folder.glob("live*")] == ["live.sqlite"]


def test_the_calls_are_pythons(server):
    call, tutor = server.client(), opened()
    assert call("/enrol", student=7, group="7b") == {"tutor": "t"}
    assert call("/plan", student=7, session_end="2023-11-15T00:00:00Z") == {}
    choice = call("/next", student=7, now=START)
    assert choice == asdict(tutor.next(7, START))
    answer = {
        "student": "7",
        "item": choice["item"],
        "correct": 1,
        "response_id": 1,
        "now": START + 9,
    }
    assert [call("/observe", **answer), call("/observe", **answer)] == [True, False]
    tutor.observe(**answer)
    assert call("/progress", student=7) == {"skills": tutor.progress(7).to_dicts()}
    assert call("/helped", student=7) == call("/score", student=7, test="post", score=1) == {}
    assert call("/progress", student="ada")["skills"][0]["attempts"] == 2
    call("/forget", student=7)
    assert call.send("/progress", {"student": 7})[0] == 404


def test_it_is_on_loopback_and_needs_the_token_that_it_made(server):
    assert (server.url.startswith("http://127.0.0.1:"), len(server.token) > 40) == (True, True)
    for token in ("", "wrong", server.token[:-1], "é"):
        stranger = Client(server.port, token)
        assert {stranger.send(path, {"student": "ada"})[0] for path in [*PATHS, "/docs"]} == {401}
    stranger.headers = {"Origin": "http://localhost", "Access-Control-Request-Method": "POST"}
    assert stranger.send("/next", method="OPTIONS")[0] == 401
    assert stranger.send("/health", method="GET") == (200, {"status": "ok"})
    assert "access-control" not in str(stranger.response.headers).lower()
    schema = stranger.send("/openapi.json", method="GET")[1]
    assert sorted(schema["paths"]) == sorted([*PATHS, "/health"])
    body = schema["paths"]["/observe"]["post"]["requestBody"]["content"]["application/json"]
    assert body["schema"]["required"] == ["student", "item", "correct"]


@pytest.mark.parametrize(
    ("path", "body", "status", "field"),
    [
        ("/next", {}, 422, "student"),
        *(
            ("/next", {"student": each}, 422, "student")
            for each in ("", "a\0", "x" * 257, 1.5, True, None)
        ),
        *(
            ("/next", {"student": "new", "now": each}, 422, "now")
            for each in (START * 1000, "noon", float("nan"), "2027-01-04T09:00")
        ),
        ("/next", {"student": "new", "file": "t.json"}, 422, "file"),
        ("/observe", ANSWER | {"item": "add.99"}, 422, "item"),
        ("/observe", ANSWER | {"skill": "carry"}, 422, "skill"),
        *(
            ("/observe", ANSWER | {"correct": each}, 422, "correct")
            for each in ("false", 2, 0.5, None)
        ),
        (
            "/plan",
            {"student": "new", "session_end": None, "later_seconds": -1},
            422,
            "later_seconds",
        ),
        ("/score", {"student": "ada", "test": "post", "score": 80}, 422, "score"),
        ("/score", {"student": "new", "test": "post", "score": 1}, 404, "student"),
        ("/progress", {"student": "new"}, 404, "student"),
        *(
            ("/next", each, 422, "body")
            for each in (b"", b"[]", b"{", b"\xff", b"[" * 9000, b'{"student": "\\ud800"}')
        ),
        ("/next", b" " * 20_000, 413, "body"),
        ("/next", [b" " * 5000] * 4, 413, "body"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_request_names_its_field_and_changes_nothing(server, path, body, status, field):
    def contents():
        return [
            sql(server.log, f"SELECT * FROM {each}") for each in ("students", "responses", "tests")
        ]

    before, (given, reply) = contents(), server.client().send(path, body)
    assert (given, reply["detail"][0]["loc"][-1], contents()) == (status, field, before)


def test_one_damaged_student_fails_nobody_else(tmp_path):
    from tutor_sim.live import calls

    with opened(log := tmp_path / "live.sqlite") as tutor:
        tutor.enrol("ada")
        sql(log, "UPDATE students SET state = x'00'")
        ada, bo = tutor._students.do_all(
            [calls.observe(name, "add.1", True) for name in ("ada", "bo")]
        )
    assert ("'ada' is damaged" in str(ada), bo) == (True, True)
    assert sql(log, "SELECT count(*) FROM responses") == [(1,)]


@pytest.mark.skipif(
    not (shutil.which("node") and shutil.which("curl")), reason="needs node and curl"
)
def test_the_manuals_curl_and_node_run(server, tmp_path):
    page = (
        (ROOT / "docs/real-test.md").read_text("utf-8").replace("http://127.0.0.1:8000", server.url)
    )
    page = page.replace('"ada"', '"of the manual"')
    environment = os.environ | {"TUTOR_SIM_TOKEN": server.token, "no_proxy": "127.0.0.1"}
    (script,) = re.findall(r"^```js\n(.*?)^```", page, re.M | re.S)
    (tmp_path / "app.mjs").write_text(script)
    assert len(script.splitlines()) <= 10
    subprocess.run(["node", tmp_path / "app.mjs"], env=environment, check=True)
    commands = "".join(re.findall(r"^```sh\n(curl.*?)^```", page, re.M | re.S))
    subprocess.run(["sh", "-ec", commands], env=environment, check=True, capture_output=True)
    own = "JOIN students USING (arm, student) WHERE name = 'of the manual'"
    assert [
        sql(server.log, f"SELECT count(*) FROM {each} {own}") for each in ("responses", "tests")
    ] == [[(1,)]] * 2


def test_a_term_recovers_the_true_difference(tmp_path, cli):
    """The students follow BKT, so the truth has a closed form."""
    prior, learn, guess, slip = 0.1, 0.3, 0.2, 0.1
    tutors = {
        name: {"mastery": {"kind": "fixed", "attempts": count}}
        for name, count in (("short", 1), ("long", 5))
    }
    population = BKT | {"prior": prior, "learn": learn}
    scenario = {"curriculum": {"skills": 2}, "populations": {"p": population}, "tutors": tutors}
    ts.run(scenario, "runs.sqlite", record="none")
    for name in tutors:
        ts.Tutor.from_run("runs.sqlite", name).save(f"{name}.json")

    def study(student):
        call, luck = server.client(), random.Random(student)
        known = {skill: luck.random() < prior for skill in ("skill-1", "skill-2")}

        def answer(skill):
            return luck.random() < (1 - slip if known[skill] else guess)

        for now in range(START, START + 84 * DAY, 7 * DAY):
            if (choice := call("/next", student=student, now=now))["action"] == "done":
                break
            skill = choice["skill"]
            call(
                "/observe",
                student=student,
                item=choice["item"],
                correct=answer(skill),
                now=now + luck.uniform(20, 40),
            )
            known[skill] |= luck.random() < learn
        call("/score", student=student, test="post", score=sum(map(answer, [*known] * 10)) / 20)

    ts.Tutor.load(["short.json", "long.json"], log="live.sqlite").close()
    sql("live.sqlite", "UPDATE logbook SET secret = 'the same arms in every run of this test'")
    with (
        Server("short.json", "long.json", "--log", "live.sqlite") as server,
        ThreadPoolExecutor(16) as pool,
    ):
        list(pool.map(study, range(240)))
    report = cli("report", "live.sqlite", "--json").json
    gain = (1 - prior) * ((1 - learn) - (1 - learn) ** 5) * (1 - slip - guess)
    for row, truth in zip(report["comparisons"], (gain, 4, 8), strict=True):
        assert 0 < row["low"] <= truth <= row["high"], row
    assert report["comparisons"][0]["predicted"] == pytest.approx(gain, abs=0.03)
    assert report["verdict"]["tutors"][0]["verdict"] == "trade-off"
    assert "simulated" in Path("report.html").read_text()


def test_two_workers_outlast_their_database_and_end_with_their_parent(postgres, tmp_path):
    opened().save(tmp_path / "t.json")
    log = postgres.new_database()
    with Server(tmp_path / "t.json", "--log", log, "--workers", 2) as server:

        def send(number):
            return server.client().send(
                "/observe", ANSWER | {"student": number % 3, "response_id": number % 30}
            )

        with ThreadPoolExecutor(8) as pool:
            assert sorted(pool.map(send, range(60))) == [(200, False)] * 30 + [(200, True)] * 30
            postgres.stop()
            try:
                assert {status for status, _ in pool.map(send, range(16))} == {503}
            finally:
                postgres.start()
            assert list(pool.map(send, range(16))) == [(200, False)] * 16
        assert sql(log, "SELECT count(*), max(step) FROM responses") == [(30, 9)]
        workers = server.workers()
        server.process.kill()
        for _ in range(300):
            time.sleep(0.1)
            if not any(map(is_working, workers)):
                break
        assert (len(workers), any(map(is_working, workers))) == (2, False)
        assert PASSWORD not in server.errors + json.dumps(server.announced)


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
