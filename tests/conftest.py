import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from tutor_sim.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data():
    if "TUTOR_SIM_DATA" not in os.environ:
        pytest.skip("set TUTOR_SIM_DATA to test on the public data sets")
    return Path(os.environ["TUTOR_SIM_DATA"]).resolve()


class Printed(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Printed(stop.value.code or 0, *capsys.readouterr())

    return run
