"""Outputs never cost a user a file, and an odd machine never costs them a result."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import tutor_sim as ts

pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's limits")
SMALL = {
    "students": 12,
    "curriculum": {"skills": ["ułamki", "b"], "items_per_skill": 5},
    "populations": {"p": "bkt"},
    "tutors": {"t": {"mastery": "streak"}},
}
WRITERS = {
    "model.json": lambda path: ts.fit("log.csv").save(path),
    "tutor.json": lambda path: ts.Tutor.from_run("runs.sqlite", "t").save(path),
    "clean.csv": lambda path: ts.export("log.csv", path),
    "outcomes.parquet": lambda path: ts.export("runs.sqlite", path, "outcomes"),
    "predictions.csv": lambda path: ts.evaluate("log.csv", "bernoulli").write_predictions(path),
    "report.html": lambda path: ts.report(ts.evaluate("log.csv", "bernoulli"), path),
}


@pytest.fixture
def files(cli):
    ts.run(SMALL, "runs.sqlite")
    ts.read_log("runs.sqlite").to_frame()["student", "skill", "correct"].write_csv("log.csv")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def command(*arguments, before="", **environment):
    code = f"import resource, signal\n{before}\nfrom tutor_sim.cli import main\nmain()"
    return subprocess.run(
        [sys.executable, "-c", code, *arguments],
        env=os.environ | environment,
        capture_output=True,
        check=False,
    )


def test_an_output_replaces_only_its_own_kind(files):
    for name, write in WRITERS.items():
        write(name)
        write(name)
    others = {name: Path(name).read_bytes() for name in [*WRITERS, "log.csv", "runs.sqlite"]}
    exports = {"clean.csv", "outcomes.parquet"}
    for name, write in WRITERS.items():
        for other in others.keys() - (exports if name in exports else {name}):
            (target := Path(f"target-{name}")).write_bytes(others[other])
            with pytest.raises(ts.InputError, match="left as it is"):
                write(target)
            assert target.read_bytes() == others[other]


@pytest.mark.parametrize("words", ["fit log.csv -o", "evaluate log.csv --predictions"])
def test_a_command_refuses_before_its_work(words, files, cli):
    before = contents(".")
    printed = cli(*words.split(), "runs.sqlite")
    assert (printed.code, "Read " in printed.err, contents(".")) == (2, False, before)


def test_a_tutor_is_not_saved_over_its_own_log(files):
    with ts.Tutor.from_run("runs.sqlite", "t", log="live.sqlite") as tutor:
        tutor.observe("ada", "b.1", True)
        with pytest.raises(ts.InputError, match="left as it is"):
            tutor.save("live.sqlite")
    assert len(ts.read_log("live.sqlite")) == 1


def test_a_replaced_file_stays_private_and_linked(files):
    WRITERS["model.json"]("private.json")
    Path("private.json").chmod(0o600)
    Path("link.json").symlink_to("private.json")
    ts.fit("log.csv", "elo").save("link.json")
    assert ts.load_model("private.json").tracer.kind == "elo"
    assert Path("private.json").stat().st_mode & 0o777 == 0o600


def test_a_study_changes_whole_or_not_at_all(files, monkeypatch):
    ts.calibrate("runs.sqlite", "study", resamples=10)
    before, other = contents("study"), ts.calibrate("log.csv", skills=1, resamples=10)
    replace, moves = Path.replace, 2 * len(before) - 1
    for failing in range(moves):
        calls = iter(range(1000))

        def move(path, target, calls=calls, failing=failing):
            if next(calls) == failing:
                raise OSError(28, "No space left on device")
            # A process killed at this point would leave nothing to run, or the old study whole.
            visible = {name: text for name, text in contents("study").items() if name[0] != "."}
            assert "scenario.toml" not in visible or visible == before
            return replace(path, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", move)
            with pytest.raises(ts.InputError, match="No space"):
                other.save("study")
        assert contents("study") == before
    other.save("study")
    assert contents("study").keys() == before.keys() - {"memory-bkt.json"}


def test_a_model_that_was_refitted_is_not_replaced(files, cli):
    calibration = ts.calibrate("log.csv", "study", resamples=10)
    ts.fit("log.csv", forgets=True).save("study/bkt.json")
    before = contents("study")
    with pytest.raises(ts.InputError, match=r"would replace your study.bkt\.json"):
        calibration.save("study")
    assert contents("study") == before


def test_a_tilde_is_the_home_folder(files, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name, write in WRITERS.items():
        write(f"~/{name}")
    cli("new", "~/mine.toml")
    assert cli("run", "~/mine.toml", "--students", 2, "--db=~/runs.sqlite").code == 0
    assert cli("evaluate", "log.csv", "--model", "~/model.json").code == 0
    ts.Tutor.load("~/tutor.json", log="~/live.sqlite").close()
    assert len(ts.runs("~/runs.sqlite")) == 1
    assert contents("home").keys() == {*WRITERS, "mine.toml", "runs.sqlite", "live.sqlite"}
    assert not Path("~").exists()


@pytest.mark.parametrize(
    "environment",
    [
        {"PYTHONIOENCODING": "cp1252"},
        {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
    ],
)
def test_output_survives_a_narrow_encoding(environment, files):
    fitted = command("fit", "log.csv", **environment)
    assert (fitted.returncode, rb"u\u0142amki" in fitted.stdout) == (0, True)
    assert command("run", "quickstart", "--students", "5", **environment).returncode == 0


def test_a_damaged_cache_of_kernels_mends_itself(tmp_path):
    code = "from tutor_sim._utils.draws import name_keys; print(name_keys(['a'], 1))"

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", code], env=environment)

    first, cached = run(), list(tmp_path.rglob("*_hash_names*"))
    for file in cached:
        file.write_bytes(b"")
    assert run() == first
    assert len(cached) == sum(file.stat().st_size > 0 for file in cached) == 2


@on_linux
def test_a_report_is_written_under_a_limit_on_address_space(files):
    limit = "resource.setrlimit(resource.RLIMIT_AS, (2**33, 2**33))"
    words = "evaluate log.csv --model bkt --report report.html"
    done = command(*words.split(), before=limit)
    assert (done.returncode, b"AUC" in done.stdout) == (0, True)
    page = Path("report.html").read_text("utf-8")
    assert "<table>" in page
    assert "<svg" in page or b"ulimit -v" in done.stderr


@on_linux
@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_a_full_disk_gives_an_error_and_keeps_the_old_file(name, files):
    ts.export(pl.read_csv("log.csv").head(2), name)
    before = contents(".")
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    done = command("export", "runs.sqlite", "-o", name, before=limit)
    assert (done.returncode, f"Error: {name}".encode() in done.stderr) == (2, True)
    assert contents(".") == before
