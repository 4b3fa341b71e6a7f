"""Two workers under load, through 20 `kill -9`s, an upgrade and a database that stops.

Clients send each answer until it is acknowledged. Every one must then be in the log once, and in
the student's state once.
"""

import http.client
import itertools
import random
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

from harness import WORKLOAD, Report

import tutor_sim as ts

sys.path.append(str(Path(__file__).parents[1]))
from tests.live.servers import Client, Postgres, Server, sql

CLIENTS, STUDENTS, KILLS = 16, 400, 20


class Load:
    def __init__(self, port: int) -> None:
        self.port, self.stopping = port, threading.Event()
        self.acknowledged, self.replies = [], Counter()

    def run(self, number: int) -> None:
        client, luck = Client(self.port), random.Random(number)
        for count in itertools.count():
            if self.stopping.is_set():
                return
            student, name = f"s{luck.randrange(STUDENTS)}", f"{number}-{count}"
            item = self.send(client, "/next", student=student)["item"] or "skill-1.1"
            answer = {"item": item, "correct": luck.random() < 0.5, "response_id": name}
            self.send(client, "/observe", student=student, **answer)
            self.acknowledged.append((student, name))

    def send(self, client: Client, path: str, **body):
        while True:
            try:
                status, reply = client.send(path, body)
            except OSError, http.client.HTTPException:
                status = "no reply"
            self.replies[status] += 1
            if status == 200:
                return reply
            assert status in ("no reply", 503), reply
            time.sleep(0.05)

    def wait_for(self, answers: int) -> None:
        wanted, given_up = len(self.acknowledged) + answers, time.monotonic() + 120
        while len(self.acknowledged) < wanted:
            assert time.monotonic() < given_up, "service did not resume"
            time.sleep(0.01)


@contextmanager
def held(file: Path):
    """An SQLite file cannot be stopped, but another program can hold it."""
    with closing(sqlite3.connect(file, timeout=60)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        yield


@contextmanager
def crashed(postgres: Postgres):
    postgres.stop("immediate")
    yield
    postgres.start()


def trial(report: Report, name: str, folder: Path, log, outage) -> None:
    arguments = folder / "old.json", "--log", log, "--workers", 2
    server = Server(*arguments)
    load = Load(server.port)
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(load.run, number) for number in range(CLIENTS)]
        try:
            for kill in range(KILLS):
                load.wait_for(500)
                if kill == KILLS // 2:
                    ts.Tutor.load(folder / "new.json", log=log, upgrade=True).close()
                # Only a worker that is in the middle of its work is worth killing.
                workers = sorted(server.workers(), key=lambda each: -len(each.net_connections()))
                if kill % 5 < 4:
                    workers[0].kill()
                else:
                    for process in (server.process, *workers):
                        process.kill()
                    server.process.wait()
                    time.sleep(1)
                    server = Server(*arguments, port=load.port)
            load.wait_for(500)
            refused = load.replies[503]
            with outage:
                time.sleep(20)
            load.wait_for(500)
        finally:
            load.stopping.set()
        for client in clients:
            client.result()
    with server:
        given, call = Counter(student for student, _ in load.acknowledged), server.client()
        traced = {
            each: sum(row["attempts"] for row in call("/progress", student=each)["skills"])
            for each in given
        }
    of = "JOIN students USING (arm, student)"
    stored = sql(
        log,
        f"SELECT name, response_id FROM response_ids JOIN responses "
        f"USING (arm, student, step) {of}",
    )
    rows = dict(sql(log, f"SELECT name, count(*) FROM responses {of} GROUP BY name"))
    report.add(f"{name}: answers acknowledged", len(load.acknowledged))
    report.add("    calls that were cut off", load.replies["no reply"], least=KILLS)
    report.add("    answers lost", len(set(load.acknowledged) - set(stored)), most=0)
    wrong = sum(not count == rows[each] == traced[each] for each, count in given.items())
    report.add("    students with a wrong count, in the log or their state", wrong, most=0)
    report.add(
        "    versions that made choices",
        len(sql(log, "SELECT DISTINCT version FROM responses")),
        least=2,
    )
    report.add("    503s while the database was out", load.replies[503] - refused, least=1)
    report.add("    503s before that", refused)


def main(folder: Path) -> None:
    report = Report()
    for name, learn in (("old", 0.15), ("new", 0.05)):
        scenario = ts.load_scenario(WORKLOAD, {"tutors.bkt-95.tracer.learn": learn})
        ts.Tutor.from_scenario(scenario, "bkt-95").save(folder / f"{name}.json")
    trial(report, "SQLite", folder, folder / "live.sqlite", held(folder / "live.sqlite"))
    with Postgres() as postgres:
        trial(report, "PostgreSQL", folder, postgres.new_database(), crashed(postgres))
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
