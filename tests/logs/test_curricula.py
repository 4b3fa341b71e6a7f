import json

import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.base.errors import InputError, InputWarning

ITEMS = "item,skills,difficulty,seconds\nq2,halve,-0.5,20\n007,halve~~add,1.25,90\nq1,add,0,8\n"
EXPECTED = {
    "skills": ("halve", "add"),
    "items": ("q2", "007", "q1"),
    "item_skills": ((0,), (0, 1), (1,)),
    "difficulty": (-0.5, 1.25, 0),
    "seconds": (20, 90, 8),
}


@pytest.mark.parametrize(
    "text",
    [
        ITEMS,
        ITEMS.replace("~~", "; "),
        ITEMS.replace("~~", "|").replace("skills", "Skill"),
        ITEMS.replace("halve~~add", '"halve, add"'),
        ITEMS.replace("halve~~add,1.25,90", "halve,1.25,90\n007,add,,"),
        "\ufeffUnit 1\r\n\r\n" + ITEMS.replace(",", ";").replace(".", ",").replace("-", "−"),
    ],
)
def test_items_files(save, text):
    assert ts.read_curriculum(save(text)).model_dump(exclude_none=True) == EXPECTED


def test_an_items_workbook(tmp_path):
    pl.read_csv(ITEMS.encode()).write_excel(tmp_path / "items.xlsx")
    assert ts.read_curriculum(tmp_path / "items.xlsx").model_dump(exclude_none=True) == EXPECTED


def test_punctuation_in_a_name_does_not_split_it(save):
    names = ("Mean, median and mode", "P(A|B)", "[Rule: add; {a; b}]", "|x|")
    text = "item,skills\n" + "".join(f'{item},"{name}"\n' for item, name in enumerate(names))
    assert ts.read_curriculum(save(text)).skills == names


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("q1,add", "q1,"), "row 4: item 'q1' has no skill"),
        (("q1,add", ",add"), "row 4 has no item"),
        (("add,0,", "add,,"), "row 4: item 'q1' has no difficulty"),
        (("add,0,", "add,hard,"), "row 4: difficulty 'hard'"),
        ((",8", ",0"), "row 4: item 'q1' must take more than 0 seconds"),
        (("q1,", "q2,"), "row 4: item 'q2' has another difficulty"),
        (("skills", "tags"), "no skill column"),
    ],
)
def test_a_bad_items_file_names_the_row(save, change, words):
    with pytest.raises(InputError, match=words):
        ts.read_curriculum(save(ITEMS.replace(*change)))


def test_prerequisites(save):
    def read(rows):
        items = save("item,skill\n1,a\n2,b\n3,c\n")
        return ts.read_curriculum(items, save("Skill,Prerequisite\n" + rows, "before.csv"))

    assert read("a,\nb,a\nc,b\nc,a\n").prerequisites == ((), (0,), (0, 1))
    assert read("c,a; b\n").prerequisites == ((), (), (0, 1))
    with pytest.raises(InputError, match=r"before\.csv: row 3: unknown skill 'd'"):
        read("b,a\nc,d\n")
    with pytest.raises(InputError, match=r"(?s)before\.csv.*cycle: a → b → a"):
        read("b,a\na,b\n")


@pytest.fixture
def content(save, tmp_path):
    lessons = [
        {"id": code, "name": name, "learningObjectives": dict.fromkeys(skills, 0.85)}
        for code, name, skills in [("x1", "One", "ba"), ("x2", "Two", "cz"), ("x3", "Two", "a")]
    ]
    save(json.dumps([{"courseName": "Algebra", "lessons": lessons}]), "coursePlans.json")
    save(json.dumps({"p1a": ["a"], "p1b": ["b", "c"], "p2a": ["other"]}), "skillModel.json")
    return tmp_path


def test_oatutor(content):
    with pytest.warns(InputWarning, match="only approximately.*no steps: z"):
        course = ts.read_oatutor(content, "Algebra")
    assert (course.skills, course.item_skills) == (("b", "a", "c"), ((1,), (0, 2)))
    with pytest.warns(InputWarning):
        assert ts.read_oatutor(content, "Algebra", ["One"]).item_skills == ((1,), (0,))


@pytest.mark.parametrize(
    ("course", "lessons", "words"),
    [
        ("Geometry", None, "Allowed: Algebra"),
        ("Algebra", ["Nine"], r"no lesson 'Nine'.*One \(x1\), Two \(x2\)"),
        ("Algebra", ["Two"], r"Give an id. Choose from: Two \(x2\), Two \(x3\)"),
    ],
)
def test_oatutor_lists_the_choices(content, course, lessons, words):
    with pytest.raises(InputError, match=words):
        ts.read_oatutor(content, course, lessons)


def test_a_real_oatutor_course(data):
    with pytest.warns(InputWarning):
        course = ts.read_oatutor(data / "oatutor", "OpenStax: Elementary Algebra")
    steps = json.loads((data / "oatutor/skillModel.json").read_text("utf-8"))
    assert len(course.skills) > 100
    for skill in (0, 100):
        tagged = [step for step, skills in steps.items() if course.skills[skill] in skills]
        assert [course.items[item] for item in course.pool(skill)] == sorted(tagged)
