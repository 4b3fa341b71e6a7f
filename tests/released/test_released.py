"""What a release stored opens, whole, and gives the figures that it gave then."""

import hashlib
import json
import tarfile
from pathlib import Path

import pytest

import tutor_sim as ts
from tests.released.figures import questions
from tutor_sim.calibration.folder import check_folder

HERE = Path(__file__).parent
RELEASES = {path.stem: json.loads(path.read_text()) for path in sorted(HERE.glob("*.json"))}
pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.InputWarning")


def flat(figures, place=()):
    if isinstance(figures, dict | list | tuple):
        entries = figures.items() if isinstance(figures, dict) else enumerate(figures)
        return {
            at: value for key, each in entries for at, value in flat(each, (*place, key)).items()
        }
    return {place: figures}


def unpacked(release, folder):
    with tarfile.open(HERE / f"{release}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize(
    ("release", "name"), [(release, name) for release in RELEASES for name in RELEASES[release]]
)
def test_the_figures_are_as_they_were(release, name, tmp_path):
    then = flat(RELEASES[release][name])
    now = flat(questions(unpacked(release, tmp_path))[name]())
    # Another machine's exponentials differ in the last place, and some state is single precision.
    assert {place: now.get(place) for place in then} == {
        place: pytest.approx(value, rel=1e-5, abs=1e-7) if isinstance(value, float) else value
        for place, value in then.items()
    }


@pytest.mark.parametrize("release", RELEASES)
def test_the_databases_fill_every_table(release, tmp_path, query):
    files = [unpacked(release, tmp_path) / "runs.sqlite", tmp_path / "live.sqlite"]
    tables = query(files[0], "SELECT name FROM sqlite_master WHERE type = 'table'")
    assert len(tables) >= 16
    for (table,) in tables:
        assert any(query(file, f"SELECT 1 FROM {table}") for file in files), table


def test_released_migrations_are_never_edited():
    versions = Path(ts.__file__).parent / "store/migrations/versions"
    text = (versions / "0001_initial.py").read_text("utf-8")
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "2162065cc1144d9f"


@pytest.mark.parametrize("release", RELEASES)
def test_a_study_may_be_replaced_but_not_a_model_refitted_in_it(release, tmp_path):
    study, log = unpacked(release, tmp_path) / "study", tmp_path / "answers.csv"
    check_folder(study)
    ts.fit(log).save(study / "bkt.json")
    with pytest.raises(ts.InputError, match="would replace your"):
        check_folder(study)
