"""A message names what its reader would type: a Python argument, or a flag."""

import ast
import inspect
import re
from pathlib import Path

import pytest
import typer

import tutor_sim as ts
from tutor_sim.base.errors import argument, called_from
from tutor_sim.cli import app


@pytest.mark.parametrize(
    ("name", "value", "python", "command"),
    [
        ("monte_carlo", None, "`monte_carlo`", "--monte-carlo"),
        ("resume", True, "resume=True", "--resume"),
        ("students", 1, "students=1", "--students 1"),
        ("dates", "day-first", "dates='day-first'", "--dates day-first"),
        ("columns", {"time": None}, "columns={'time': None}", "--column time="),
        ("columns", {"skill": "KC (é)"}, "columns={'skill': 'KC (é)'}", '--column skill="KC (é)"'),
    ],
)
def test_an_argument_is_spelt_for_its_caller(name, value, python, command):
    with called_from(command_line=True):
        assert argument(name, value) == command
    assert argument(name, value) == python


def flags_of(command):
    own = {flag for parameter in command.params for flag in parameter.opts}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


def test_every_argument_that_a_message_names_exists():
    named = {
        node.args[0].value
        for file in Path(ts.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(file.read_text("utf-8")))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "argument"
        if isinstance(node.args[0], ast.Constant)
    }
    functions = filter(inspect.isfunction, (getattr(ts, name) for name in ts.__all__))
    assert len(named) > 10
    assert named <= {name for each in functions for name in inspect.signature(each).parameters}
    with called_from(command_line=True):
        assert set(map(argument, named)) <= flags_of(typer.main.get_command(app))


@pytest.mark.parametrize(
    ("options", "words", "python", "command"),
    [
        ({"monte_carlo": 0}, ["--monte-carlo", 0], "`monte_carlo` must", "--monte-carlo must"),
        (
            {"models": "bkt by_group=prior", "workers": 2},
            ["--model", "bkt by_group=prior", "--workers", 2],
            "columns={'group': 'NAME'}",
            "--column group=NAME",
        ),
    ],
    ids=["here", "in a worker"],
)
def test_one_fault_from_both_interfaces(cli, options, words, python, command):
    Path("log.csv").write_text("student,skill,correct\na,s,1\nb,s,0\n")
    assert command in " ".join(cli("evaluate", "log.csv", *words).err.split())
    with pytest.raises(ts.InputError, match=re.escape(python)):
        ts.evaluate("log.csv", **options)


def test_the_design_of_a_test_is_refused_by_name(cli):
    assert "--class-size must be at least 1" in cli("power", "quickstart", "--class-size", 0).err
    with pytest.raises(ts.InputError, match="`class_size` must be at least 1"):
        ts.power("quickstart", class_size=0)
