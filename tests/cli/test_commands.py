import os
import subprocess
import sys

import pytest

SMALL = ("--students", 12, "--set", "pilot.students=30")


def test_help_loads_no_numerical_library():
    code = "import sys, tutor_sim.cli; print({'numpy', 'polars', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_kernels_run_where_no_cache_can_be_written():
    code = (
        "from tutor_sim._utils.arrays import *; print(cells(np.eye(2), np.arange(2), np.arange(2)))"
    )
    # This locator serves only notebooks, so Numba finds nowhere to cache.
    nowhere = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True, env=nowhere) == "[1. 1.]\n"
    )


def test_a_newcomer_goes_from_a_new_scenario_to_scores(cli):
    assert cli("new", "mine").code == 0
    assert "File exists" in cli("new", "mine").err
    run = cli("run", "mine.toml", *SMALL, "--json").json
    assert {"attempts", "minutes", "known", "test_score", "false_mastery"} < run["arms"][0][
        "metrics"
    ].keys()
    means = {arm["tutor"]: arm["metrics"]["attempts"]["mean"] for arm in run["arms"][:3]}
    first = run["comparisons"][0]
    assert first["difference"] == pytest.approx(means[first["tutor"]] - means[first["baseline"]])
    assert first["low"] < first["difference"] < first["high"]
    (listed,) = cli("runs", "--json").json["runs"]
    assert (listed["name"], listed["status"], listed["responses"]) == (
        "mine",
        "complete",
        run["responses"],
    )
    scores = cli("evaluate", "runs.sqlite", "--json").json
    assert scores["responses"] == run["responses"]
    assert all(model["belief_auc"] > 0.6 for model in scores["models"])


def test_names_are_shown_as_text(cli):
    assert (
        "[bold]x\\x1b"
        in cli("run", "quickstart", *SMALL, "--set", "tutors.[bold]x\x1b.mastery=streak").out
    )


def test_the_catalogue_describes_each_part_and_its_settings(cli):
    sections = cli("list", "--json").json
    assert all(entry["about"] for entries in sections.values() for entry in entries)
    assert "Right answers in a row" in cli("list", "streak").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "quikstart"), "Did you mean 'quickstart'?"),
        (("run", "missing.toml"), "missing.toml: No such file"),
        (("run", "quickstart", "--record", "some"), "all, none or a number"),
        (("run", "quickstart", "--set", "seed"), "KEY=VALUE"),
        (("run", "quickstart", "--workers", 0), "workers must be"),
        (("run", "quickstart", *SMALL, "--db", "."), "not a tutor-sim database"),
        (("runs",), "runs.sqlite: No such file"),
        (("list", "bk"), "Did you mean 'bkt'?"),
    ],
)
def test_bad_input_exits_with_a_message(cli, tmp_path, arguments, message):
    printed = cli(*arguments)
    assert printed.code == 2
    assert message in printed.err
    assert not list(tmp_path.iterdir())
