import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import tutor_sim as ts
from tutor_sim.scenario.library import shipped

SMALL = """
students = 20
[curriculum]
skills = ["Area (circle)", "[bold]x", "Brüche"]
items_per_skill = 20
[populations.p]
kind = "bkt"
[tutors."bkt-0.95"]
tracer = { kind = "bkt", prior = 0.2, learn = 0.15, guess = 0.2, slip = 0.1 }
"""


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.toml").write_text(SMALL, "utf-8")
    return tmp_path / "small.toml"


def test_every_fault_is_reported_at_once_and_the_database_is_untouched(cli, small, tmp_path):
    assert cli("run", small).code == 0
    before = (tmp_path / "runs.sqlite").read_bytes()
    changes = ["populations.p.gues=0.2", "populations.p.slip=1.2", "tutors.x.tracer.file=none.json"]
    changes += ["tutors.x.mastery.kind=streek", "populations.p.prior=[0.1, 0.2]", "sede=3"]
    printed = cli("run", small, "--students", 0, *(f"--set={each}" for each in changes))
    assert (printed.code, printed.out) == (2, "")
    for fault in (
        "7 problems",
        "students: must be at least 1 and at most 100,000,000, not 0",
        "populations.p.gues: unknown key 'gues'. Did you mean 'guess'?",
        "populations.p.slip: must be a number from 0 to 1, not 1.2",
        "populations.p.prior: the list has 2 values for 3 skills",
        "none.json: No such file",
        "tutors.x.mastery.kind: unknown mastery rule 'streek'. Did you mean 'streak'?",
        "Did you mean 'seed'?",
    ):
        assert fault in printed.err
    assert (tmp_path / "runs.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tutors.x": {}}, '"threshold" needs a tracer'),
        ({"students": True}, "students: must be a number, not True"),
        ({"populations.p.learn": {"beta": [0, 1]}}, "beta takes"),
        ({"populations.p.learn": {"gamma": [1, 1]}}, "unknown distribution"),
        ({"populations.p.learn": {"Bruche": 0.1, "*": 0.2}}, "Did you mean 'Brüche'"),
        ({"populations.p.learn": {"Brüche": 0.1}}, "no value for Area"),
        ({"populations.p.groups.a": {"share": 0.5}}, "add up to 1"),
        ({"populations.p.groups.a": {"share": 1, "lern": 0.1}}, "groups.a.lern.*'learn'"),
        ({"populations.p.correlations": [["prior", "lern", 1]]}, "Did you mean 'learn'"),
        ({"schedule": {"sessions": 2, "minutes": 2000}}, "overlap"),
        ({"curriculum.skills": 10**9}, "from 1 to 20,000"),
        ({"tutors.bkt-0.95.refit.every_days": 1}, r"refit: needs a \[schedule\]"),
        (
            {"curriculum.prerequisites": {"Brüche": "[bold]x", "[bold]x": "Brüche"}},
            r"cycle: \[bold\]x → Brüche → \[bold\]x",
        ),
    ],
)
def test_a_fault_is_named(small, changes, message):
    with pytest.raises(ts.InputError, match=message):
        ts.load_scenario(small, changes)


@pytest.mark.parametrize(
    ("written", "key", "expected"),
    [
        ({}, "mastery.at", {"mastery": {"kind": "threshold", "at": 1}}),
        ({"mastery": "streak"}, "mastery.length", {"mastery": {"kind": "streak", "length": 1}}),
        (
            {"sequencer": ["review", "blocked"]},
            "sequencer.0.below",
            {"sequencer": [{"kind": "review", "below": 1}, "blocked"]},
        ),
    ],
)
def test_a_setting_is_reached_however_its_part_was_written(small, written, key, expected):
    def tutors(settings, changes):
        given = {f"tutors.bkt-0.95.{name}": value for name, value in settings.items()}
        return list(ts.load_scenario(small, given | changes).tutors.values())

    assert tutors(written, {f'tutors."bkt-0.95".{key}': 1}) == tutors(expected, {})
    assert tutors(written, {f'sweep."tutors.bkt-0.95.{key}"': [1]})[1:] == tutors(expected, {})


@pytest.mark.parametrize("skill", ['5" nail', '"ie" or "ei"', '"ough"', "1.5"])
def test_a_name_is_reached_whatever_quotes_or_dots_it_has(small, skill):
    changes = {
        "curriculum.skills": [skill, "other"],
        "populations.p.prior": {skill: 0.1, "other": 0.2},
        f"populations.p.prior.{skill}": 0.9,
    }
    assert ts.load_scenario(small, changes).populations["p"].prior == {skill: 0.9, "other": 0.2}


def test_a_new_name_in_quotes_keeps_its_dots(small):
    scenario = ts.load_scenario(small, {'tutors."bkt-0.9".tracer': "bkt"})
    assert list(scenario.tutors) == ["bkt-0.95", "bkt-0.9"]


@pytest.mark.parametrize("entry", [0.2, {"beta": [2, 8]}])
def test_a_place_in_a_list_by_skill_is_never_taken_for_a_skill_of_that_name(small, entry):
    changes = {"curriculum.skills": ["1", "2", "3"], "populations.p.prior": [entry] * 3}
    with pytest.raises(ts.InputError, match="no value for 2, 3"):
        ts.load_scenario(small, changes | {"populations.p.prior.1": 0.9})


def test_windows_line_ends_and_a_byte_order_mark_change_nothing(small):
    clean = ts.load_scenario(small).model_dump()
    small.write_bytes(SMALL.replace("\n", "\r\n").encode("utf-8-sig"))
    assert ts.load_scenario(small).model_dump() == clean


@pytest.mark.parametrize(
    ("typed", "pasted", "name"),
    [("= 20", "=\u00a020", "no-break space"), ('"bkt"', "\u201cbkt\u201d", "quotation mark")],
)
def test_a_pasted_character_is_named(small, typed, pasted, name):
    small.write_text(SMALL.replace(typed, pasted), "utf-8")
    with pytest.raises(ts.InputError, match=name):
        ts.load_scenario(small)


def test_a_curriculum_comes_from_files_beside_the_scenario(small):
    (small.parent / "items.csv").write_text(
        "item,skills,seconds\n007,add,5\nb,add;carry,9\nc,x,1\n"
    )
    (small.parent / "before.csv").write_text("skill,prerequisite\ncarry,add\n")
    course = {"file": "items.csv", "prerequisites": "before.csv", "skills": ["carry", "add"]}
    curriculum = ts.load_scenario(small, {"curriculum": course}).curriculum
    assert curriculum.model_dump(exclude_none=True) == {
        "skills": ("carry", "add"),
        "items": ("007", "b"),
        "item_skills": ((1,), (1, 0)),
        "seconds": (5, 9),
        "prerequisites": ((1,), ()),
    }


def test_a_run_repeats_from_its_database_alone(cli, small):
    first = cli("run", small, "--json", "--set", "tutors.pilot.tracer=bkt").json
    small.unlink()
    assert cli("run", "runs.sqlite", "--json").json == first | {"run": 2}


@pytest.mark.parametrize("name", shipped())
def test_every_shipped_scenario_runs(name):
    scenario = ts.load_scenario(name, {"students": 30, "pilot.students": 60})
    assert ts.run(scenario).responses > 30


def test_a_model_of_real_students_drives_a_scenario(cli, data, tmp_path):
    folder = data / "assistments-2009"
    assert cli("fit", folder / "train.csv", "-o", "model.json", "--json").json["students"] > 2000
    test = cli(
        "evaluate",
        folder / "train.csv",
        "--model=model.json",
        "--test",
        folder / "test.csv",
        "--json",
    )
    assert test.json["models"][0]["auc"] > 0.71
    sources = '[populations.real]\nfile = "model.json"\n[tutors.bkt]\ntracer.file = "model.json"'
    (tmp_path / "real.toml").write_text(f"students = 30\n{sources}")
    run = cli("run", "real.toml", "--json").json
    assert run["arms"][0]["metrics"]["false_mastery"]["low"] < 0.05
    assert cli("evaluate", "runs.sqlite", "--json").json["responses"] == run["responses"]


def test_a_whole_oatutor_course_runs_for_a_term_and_names_its_small_pools(cli, data, tmp_path):
    course = "OpenStax: College Algebra"
    (tmp_path / "term.toml").write_text(
        f"""students = 5
        curriculum = {{ file = '{data / "oatutor"}', course = '{course}' }}
        schedule = {{ sessions = 30, minutes = 30, every_days = 3 }}
        populations.p = {{ kind = "bkt" }}
        [tutors.oatutor]
        tracer = {{ kind = "bkt", prior = 0.1, learn = 0.1, guess = 0.1, slip = 0.1 }}
        sequencer = "oatutor"
        """
    )
    printed = cli("run", "term.toml", "--json")
    (named,) = printed.json["arms"][0]["faults"].values()
    with pytest.warns(ts.InputWarning, match="approximately"):
        curriculum = ts.load_scenario("term.toml").curriculum
    # Right answers take the belief to .55, .925 and .992, so three items are needed.
    assert named == [
        skill for index, skill in enumerate(curriculum.skills) if len(curriculum.pool(index)) < 3
    ]
    assert named[0] in printed.err


KEYS = """seed students curriculum curriculum.skills curriculum.file curriculum.prerequisites
    schedule schedule.minutes classes.size classes.timetables tests.t post_test pilot populations
    populations.p populations.p.kind populations.p.learn populations.p.file populations.p.groups
    populations.p.groups.g.share populations.p.correlations populations.p.half_life_days
    populations.p.seconds tutors tutors.t tutors.t.tracer tutors.t.tracer.slip tutors.t.mastery
    tutors.t.sequencer tutors.t.refit tutors.t.max_attempts sweep""".split()  # noqa: SIM905
WORDS = st.sampled_from(
    ["kind", "bkt", "beta", "choice", "*", "file", "skill-1", "streak", "review", "a:b", ""]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 4) | st.floats() | st.floats(0, 1) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@pytest.mark.filterwarnings("ignore::tutor_sim.base.errors.InputWarning")
@pytest.mark.parametrize("key", KEYS)
@given(value=VALUES)
def test_any_value_gives_a_run_or_a_clear_error(key, value):
    tutor = {
        "tracer": {"kind": "bkt", "prior": 0.2, "learn": 0.3, "guess": 0.2, "slip": 0.1},
        "max_attempts": 5,
    }
    base = {"students": 2, "curriculum": {"skills": 2}, "pilot": {"students": 5, "attempts": 3}}
    base |= {"populations": {"p": {"kind": "bkt"}}, "tutors": {"t": tutor}}
    try:
        outcome = json.dumps(
            ts.run(ts.load_scenario(base, {key: value})).to_dict(), allow_nan=False
        )
    except ts.InputError as error:
        outcome = str(error)
    assert '"arms"' in outcome or key.partition(".")[0] in outcome
