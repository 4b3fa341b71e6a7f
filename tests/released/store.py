"""Pins a release: `python tests/released/store.py`, once, with that release installed.

It stores one file of every kind, from simulated students, in VERSION.tar.xz, and what the release
makes of them in VERSION.json. Neither is ever changed afterwards.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import warnings
from contextlib import chdir
from pathlib import Path

import figures

import tutor_sim as ts

SKILLS = ("add", "carry", "Brüche")
ITEMS = "item,skills\n" + "".join(f"{skill} {n},{skill}\n" for skill in SKILLS for n in range(5))
ITEMS += "both,add; carry\n"
COURSE = {
    "curriculum": {"file": "items.csv"},
    "schedule": {"sessions": 4, "minutes": 4, "every_days": 2},
}
STUDENTS = {
    "kind": "ability-bkt",
    "half_life_days": 6,
    "groups": {"a": {"share": 0.5, "learn": 0.08}, "b": {"share": 0.5}},
}
MODELS = {kind: kind for kind in ts.Tracer.kinds()} | {
    "bkt-varied": "bkt forgets=true by_item=guess,slip by_group=prior",
    "k-means": "clustered-bkt method=k-means",
    "memory-bkt-fixed": "memory-bkt guess=0.25 spacing=1",
    "dkt": "dkt units=4 epochs=3",
}
SEQUENCERS = {
    "ability-bkt": "planner",
    "memory-bkt": ["review", "weakest"],
    "bkt": [{"kind": "placement", "items": 3}, "interleaved"],
    "elo": "target-success",
    "pfa": "oatutor",
    "afm": "zpdes",
}
RULES = ["moving-average", "wheel-spinning", "streak", "predictive-similarity"]
INTERRUPTED = """students = 40
curriculum.skills = 2
populations.p = { kind = "irt" }
tutors.first = { tracer = "bkt" }
tutors.second = { tracer = "ability-bkt", sequencer = "planner", max_attempts = 12 }
"""


def store_models():
    Path("items.csv").write_text(ITEMS, "utf-8")
    tutor = {"mastery": {"kind": "fixed", "attempts": 12}, "sequencer": "random"}
    scenario = COURSE | {"students": 60, "populations": {"p": STUDENTS}, "tutors": {"t": tutor}}
    ts.run(scenario, "scratch.sqlite")
    answers = ts.read_log("scratch.sqlite").to_frame().rename({"time": "start_time"})
    answers.write_csv("answers.csv", float_precision=1)
    for name, spec in MODELS.items():
        ts.fit("answers.csv", spec).save(f"models/{name}.json")


def store_runs():
    tutors = {
        "helping": {
            "tracer": "bkt",
            "sequencer": [{"kind": "ask-teacher", "after": 2}, "leitner", "blocked"],
        },
        "asking": {
            "tracer": "memory-bkt",
            "sequencer": [{"kind": "ask-why", "explanation_seconds": 5}, "blocked"],
        },
        "refitting": {"tracer": "ability-bkt", "refit": {"every_days": 3}},
    }
    every_table = COURSE | {
        "students": 12,
        "classes": {"size": 4},
        "tests": {"pre": {"items": 5}},
        "populations": {"p": STUDENTS},
        "tutors": tutors,
        "sweep": {"tutors.helping.mastery.at": [0.9]},
    }
    # Fitted beforehand, so that repeating the run does not depend on a later version's fits.
    for tutor in tutors.values():
        tutor["tracer"] = {"file": f"models/{tutor['tracer']}.json"}
    tutors["refitting"]["refit"]["tracer"] = "bkt"
    ts.run(every_table, "runs.sqlite")
    ts.calibrate("answers.csv", "study", resamples=10)
    study = ts.load_scenario("study/scenario.toml", {"students": 10})
    kept = {"populations": ["memory"], "tutors": ["bkt-95", "planner"]}
    cut = {key: {name: getattr(study, key)[name] for name in kept[key]} for key in kept}
    ts.run(study.model_copy(update=cut), "runs.sqlite", record="none")
    Path("interrupted.toml").write_text(INTERRUPTED)
    killed = "ts.run('interrupted.toml', 'interrupted.sqlite', watcher=lambda *_: os._exit(0))"
    subprocess.run([sys.executable, "-c", f"import os, tutor_sim as ts; {killed}"], check=True)


def teach(tutor):
    with tutor:
        for student, answers in zip(figures.STUDENTS, ("10110", "1111111", "0010"), strict=True):
            figures.practise(tutor, student, 0, answers)
        figures.practise(tutor, "ada", figures.DAY, "01")
        tutor.next("Zoë", figures.DAY)
    return tutor


def store_tutors():
    tutors = {
        name: {
            "tracer": {"file": f"models/{name}.json"},
            "sequencer": SEQUENCERS.get(name, "random"),
        }
        for name in MODELS
    }
    tutors["average"]["mastery"] = {"kind": "any", "rules": RULES}
    ts.run(
        COURSE | {"students": 1, "populations": {"p": "bkt"}, "tutors": tutors}, "scratch.sqlite"
    )
    for name in tutors:
        teach(ts.Tutor.from_run("scratch.sqlite", name)).save(f"tutors/{name}.json")
    teach(ts.Tutor.from_run("runs.sqlite", "helping", run=1, log="live.sqlite"))
    for name in ("irt", "memory-bkt"):
        teach(ts.Tutor.load(f"models/{name}.json", log="live.sqlite"))


def main():
    warnings.simplefilter("ignore", ts.InputWarning)
    stem = Path(__file__).resolve().with_name(ts.__version__)
    with tempfile.TemporaryDirectory() as scratch:
        folder, copy = Path(scratch, "files"), Path(scratch, "copy")
        folder.mkdir()
        with chdir(folder):
            store_models()
            store_runs()
            store_tutors()
            Path("scratch.sqlite").unlink()
            with tarfile.open(f"{stem}.tar.xz", "x:xz") as archive:
                for name in sorted(Path().iterdir()):
                    archive.add(name)
        lines = []
        for name in figures.questions(folder):
            shutil.rmtree(copy, ignore_errors=True)
            answer = figures.questions(shutil.copytree(folder, copy))[name]()
            lines.append(f"{json.dumps(name)}: {json.dumps(answer)}")
    Path(f"{stem}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
