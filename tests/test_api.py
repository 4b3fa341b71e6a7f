"""The public interface is complete, documented, and its examples run."""

import doctest
import inspect
import subprocess
import sys
import typing
from contextlib import chdir

import numpy as np
import pytest

import tutor_sim as ts
import tutor_sim.gym
from docs import reference

PUBLIC = reference.public()
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.base.errors.InputWarning")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    namespace = {}
    with chdir(tmp_path_factory.mktemp("api")):
        exec(reference.SETUP, namespace)
    return namespace["log"]


def test_all_lists_what_the_reference_shows():
    namespace = {}
    exec("from tutor_sim import *", namespace)
    assert namespace.keys() - {"__builtins__"} == PUBLIC.keys() - set(tutor_sim.gym.__all__)
    assert set(ts.__all__) <= set(dir(ts))


def test_importing_loads_no_numerical_library():
    code = "import sys, tutor_sim; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_reference_is_current():
    is_current = reference.PAGE.read_text("utf-8") == reference.page()
    assert is_current, "docs/api.md is stale: run `make docs`"


@pytest.mark.parametrize("role", [ts.Tracer, ts.Population, ts.MasteryRule, ts.Sequencer])
def test_every_built_in_part_is_exported(role):
    parts = [part for part in role.kinds().values() if part.is_built_in()]
    assert [part for part in parts if PUBLIC.get(part.__name__) is not part] == []


def classes_in(hint):
    if isinstance(hint, type):
        yield hint
    for each in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from classes_in(each)


def signatures():
    for name, value in PUBLIC.items():
        if inspect.isfunction(value):
            yield name, value
        elif inspect.isclass(value):
            for member_name, member in reference.members(value).items():
                yield f"{name}.{member_name}", reference.function_of(member)


def test_every_type_in_a_signature_is_exported():
    missing = {
        f"{name} uses {cls.__module__}.{cls.__name__}"
        for name, function in signatures()
        for hint in typing.get_type_hints(function, localns=PUBLIC).values()
        for cls in classes_in(hint)
        if cls.__module__.startswith("tutor_sim.") and PUBLIC.get(cls.__name__) is not cls
        if cls.__name__ != "PandasFrame"  # It stands for pandas' own class.
    }
    assert not missing, "export these, or list the member in reference.INTERNAL"


@pytest.mark.parametrize("name", [*FUNCTIONS, "TutorEnv", "TutorVectorEnv"])
def test_parameters_are_spelt_out_and_described(name):
    parameters = inspect.signature(PUBLIC[name]).parameters
    assert sorted(reference.described(reference.docstring(name))) == sorted(parameters)
    # A tracer's settings are open-ended, since it may be a user's own.
    vague = [key for key, each in parameters.items() if each.kind == each.VAR_KEYWORD]
    vague += [key for key, each in parameters.items() if each.annotation is typing.Any]
    assert set(vague) <= {"settings"}


@pytest.mark.parametrize("name", PUBLIC)
def test_example_runs(name, log, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {"__name__": f"example_{name}", "ts": ts, "np": np, "log": log}
    test = doctest.DocTestParser().get_doctest(reference.docstring(name), scope, name, None, 0)
    flags, report = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE, []
    results = doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=report.append)
    assert results.attempted, f"{name} has no example"
    assert not results.failed, "".join(report)


def test_export_takes_every_option_of_read_log():
    assert ts.export.__kwdefaults__ == ts.read_log.__kwdefaults__
