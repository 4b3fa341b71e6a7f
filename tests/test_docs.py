"""The manual's examples are run, and its links followed."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

import tutor_sim as ts

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.base.errors.InputWarning")


def blocks(page):
    return re.findall(r"^```(python|toml)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    db = tmp_path_factory.mktemp("docs") / "runs.sqlite"
    settings = {
        "students": 120,
        "curriculum": {"skills": 4, "items_per_skill": 12},
        "schedule": {"sessions": 5, "minutes": 4, "every_days": 2},
        "populations": {"p": {"kind": "ability-bkt"}},
        "tutors": {"t": {"mastery": "streak"}},
    }
    ts.run(settings, db)
    return ts.read_log(db).to_frame()["student", "item", "skill", "time", "correct"].write_csv()


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, answers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("answers.csv").write_text(answers)
    namespace = {"__name__": f"docs_{page.stem}"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), namespace)
        elif "tutors" in tomllib.loads(code):
            Path("example.toml").write_text(code, "utf-8")
            assert ts.run("example.toml", students=25).responses


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_a_policy_of_ones_own(capsys):
    runpy.run_path(str(ROOT / "scenarios/own_policy.py"))
    assert "mine" in capsys.readouterr().out
