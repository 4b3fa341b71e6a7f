"""Damaged logs, model files and domains give a result or a clear error, and nothing else."""

import json
import random
from pathlib import Path

import pytest

import tutor_sim as ts

pytestmark = pytest.mark.filterwarnings("ignore::tutor_sim.base.errors.InputWarning")

ROWS = [
    (s, s * 7 % 5 + t, t % 2, f"2024-03-{t + 13} 10:0{s}", (s + t) % 3 // 2)
    for s in range(6)
    for t in range(6)
]
LOGS = {
    "rows": "student,item,skill,time,correct\n"
    + "".join(",".join(map(str, row)) + "\n" for row in ROWS),
    "json lines": "".join(
        json.dumps({"student": s, "skill": k, "correct": c}) + "\n" for s, _, k, _, c in ROWS
    ),
    "gradebook": "student,q1,q2,q3\n" + "".join(f"s{s},{s % 2},1,{s // 4}\n" for s in range(6)),
    "quiz": "Surname,First name,Started,Q. 1 /2,Q. 2 /1\n"
    + "".join(f"s{s},x,1{s} May 2024,{s % 2 * 2},{s // 4}\n" for s in range(6)),
    "sequences": 'uid,concepts,responses\n1,"1,2,1","0,1,1"\n2,"2,2,-1","1,0,-1"\n',
    "three lines": "3\n1,2,1\n0,1,1\n2\n2,2\n1,0\n",
}
SCRAPS = [*",;\t\n\"'[]{}()=~.-#\0é \\", "", "1e999", "nan", "-1", "~~", "true", "9" * 30, "?x"]
VALUES = [None, True, -1, 0, 2, 1e300, "", "x", [], [[]], [-1], {}, {"x": 1}]


def mangled(text, luck):
    for _ in range(luck.randint(1, 3)):
        at = luck.randrange(len(text) + 1)
        text = text[:at] + luck.choice(SCRAPS) + text[at + luck.choice([0, 1, 1, 5, 40]) :]
    return text


def with_one_value_changed(data, luck):
    if not (isinstance(data, dict | list) and data and luck.random() < 0.9):
        return luck.choice(VALUES)
    key = luck.choice(list(data) if isinstance(data, dict) else range(len(data)))
    changed = data.copy()
    changed[key] = with_one_value_changed(data[key], luck)
    return changed


def outcomes(path, texts, use):
    """Whether each text was usable. A refusal must name the file."""
    found = set()
    for text in texts:
        path.write_text(text, "utf-8")
        try:
            use(path)
            found.add("result")
        except ts.InputError as error:
            found.add("refusal" if path.name in str(error) else str(error))
    return found


@pytest.mark.parametrize("layout", LOGS)
def test_logs(layout, tmp_path):
    luck = random.Random(layout)
    texts = [mangled(LOGS[layout], luck) for _ in range(60)]
    assert outcomes(tmp_path / "log.csv", texts, ts.fit) == {"result", "refusal"}


@pytest.mark.parametrize("kind", ["bkt", "memory-bkt", "clustered-bkt", "elo"])
def test_model_files(kind, tmp_path):
    (tmp_path / "log.csv").write_text(LOGS["rows"])
    log, path, luck = (
        ts.read_log(tmp_path / "log.csv"),
        tmp_path / "model.json",
        random.Random(kind),
    )
    ts.fit(log, kind).save(path)
    clean = path.read_text()
    texts = [json.dumps(with_one_value_changed(json.loads(clean), luck)) for _ in range(100)]
    texts += [mangled(clean, luck) for _ in range(30)]
    assert outcomes(path, texts, lambda path: ts.evaluate(log, path)) == {"result", "refusal"}


def test_domains(tmp_path):
    clean = (Path(ts.__file__).parent / "explanations/domains/pumpkin.toml").read_text("utf-8")
    luck = random.Random(0)

    def use(path):
        explainer = ts.load_explainer(path)
        for problem in explainer.problems:
            explainer.classify(problem, "gravity is the only force")

    texts = [mangled(clean, luck) for _ in range(120)]
    assert outcomes(tmp_path / "domain.toml", texts, use) == {"result", "refusal"}
