"""PostgreSQL and `tutor-sim serve`, started on loopback for the tests and the benchmarks."""

import http.client
import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import psutil

TOKEN, PASSWORD = "a-token-for-tests", "hunter2-for-tests"
ROOT = Path(__file__).parents[2]


def postgres_programs():
    """Debian keeps them off the path."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, durable=True):
        self._fsync = "on" if durable else "off"
        self.folder, self._numbers = Path(tempfile.mkdtemp()), itertools.count()
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
            (self.folder / "password").chmod(0o644)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        options = "--auth=password --pwfile=password --encoding=UTF8 --no-locale --no-sync"
        self._run("initdb", "--username=tutor", *options.split())
        self.start()

    def start(self):
        options = (
            f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories='' -c fsync={self._fsync}"
        )
        self._run("pg_ctl", "start", "--log=log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", f"--mode={mode}")

    def url(self, name):
        return f"postgresql://tutor:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"log{next(self._numbers)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(subprocess.CalledProcessError):
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True)


def sql(log, statement):
    """On either database, through its own driver."""
    if str(log).startswith("postgresql://"):
        import psycopg

        connection = psycopg.connect(log, autocommit=True)
    else:
        import sqlite3

        connection = sqlite3.connect(log, isolation_level=None, timeout=30)
    with closing(connection):
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


def command(*arguments):
    return [sys.executable, "-c", "from tutor_sim.cli import main; main()", *map(str, arguments)]


class Client:
    def __init__(self, port, token=TOKEN):
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def send(self, path, body=None, method="POST"):
        """The status and the reply. A body that is not a dict is sent as it is."""
        text = json.dumps(body).encode() if isinstance(body, dict) else body
        try:
            self.connection.request(method, path, text, self.headers)
            self.response = self.connection.getresponse()
            return self.response.status, json.loads(self.response.read())
        except OSError, http.client.HTTPException:
            self.connection.close()
            raise

    def __call__(self, path, **body):
        status, reply = self.send(path, body)
        assert status == 200, reply
        return reply


class Server:
    def __init__(self, *arguments, token=TOKEN, port=0):
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self.process = subprocess.Popen(
            command("serve", *arguments, "--port", port, "--json"),
            env=os.environ | {"TUTOR_SIM_TOKEN": token, "PYTHONPATH": str(ROOT)},
            stdout=subprocess.PIPE,
            stderr=self._errors,
            text=True,
        )
        lines = itertools.takewhile(lambda line: line != "}\n", self.process.stdout)
        text = "".join(lines)
        assert text, self.errors
        self.announced = json.loads(text + "}")
        self.url, self.token = self.announced["url"], token or self.announced["token"]
        self.port = int(self.url.rpartition(":")[2])

    @property
    def errors(self):
        self._errors.seek(0)
        return self._errors.read()

    def client(self):
        return Client(self.port, self.token)

    def workers(self):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                found += [child] * ("spawn_main" in " ".join(child.cmdline()))
        return found

    def stop(self):
        """With SIGTERM. Gives the exit code."""
        self.process.terminate()
        self.process.stdout.close()
        return self.process.wait(60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
