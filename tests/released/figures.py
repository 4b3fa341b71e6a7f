"""What each kind of stored file should give, asked through the documented interface alone."""

import polars as pl

import tutor_sim as ts

DAY = 86_400
STUDENTS = ("ada", "007", "Zoë")
TABLES = ("responses", "decisions", "outcomes", "tests", "sessions", "visits", "explanations")


def sums(frame):
    numbers = frame.select(pl.selectors.numeric().sum())
    return {"rows": len(frame)} | numbers.row(0, named=True)


def summary(result):
    return {
        "responses": result.responses,
        "metrics": result.metrics.filter(pl.col("metric").str.contains("test|minutes")).rows(),
        "differences": sums(result.verdicts.select("^(outcome|effort)(_low|_high)?$")),
    }


def model(path):
    loaded = ts.load_model(path)
    scored = ts.evaluate(path.parents[1] / "answers.csv", loaded)
    return {
        "log_likelihood": loaded.log_likelihood,
        "predictions": scored.predictions["p_correct"].gather_every(173).to_list(),
        "log_loss": scored.scores["log_loss"].item(),
        "held_out": scored.scores["held_out"].item(),
    }


def run(db, number):
    figures = summary(ts.load_run(db, number))
    for table in TABLES if number == 1 else ["outcomes"]:
        ts.export(db, db.with_suffix(".parquet"), table, run=number)
        figures[table] = sums(pl.read_parquet(db.with_suffix(".parquet")))
    if number == 1:
        figures["replayed"] = ts.evaluate(db, run=1).scores["model", "log_loss"].rows()
    return figures


def repeated(db, number):
    return summary(ts.run(ts.load_scenario(db, run=number)))


def resumed(db):
    before = ts.runs(db)["status", "responses"].rows()
    return summary(ts.run(db.with_suffix(".toml"), db, resume=True)) | {"before": before}


def study(folder):
    return summary(ts.run(folder / "scenario.toml", students=20))


def practise(tutor, student, start, answers):
    """Gives each choice. Answers are a minute apart, and take half of it."""
    choices = []
    for step, answer in enumerate(answers):
        now = start + 60 * step
        choice = tutor.next(student, now)
        choices.append([choice.action, choice.item, choice.p_correct])
        if choice.action == "help":
            tutor.helped(student, now + 30)
        elif choice.action in ("practise", "assess"):
            tutor.observe(student, choice.item, answer == "1", now + 30, response_id=now)
    return choices


def tutor(opened):
    """Where its students stand, and how they go on."""
    with opened:
        progress = [opened.progress(student, 3 * DAY).rows() for student in STUDENTS]
        repeat = opened.observe("ada", opened.curriculum.items[0], True, 3 * DAY, response_id=60)
        choices = practise(opened, "ada", 3 * DAY, "1011")
        return {"progress": progress, "repeat": repeat, "choices": choices}


def live(db):
    return [sums(ts.read_log(db, run=run).to_frame()) for run in ts.runs(db)["run"]]


def questions(folder):
    """By name, a function that gives some figures. Each needs a fresh copy of the folder."""
    runs, log = folder / "runs.sqlite", folder / "live.sqlite"
    asked = {
        "run": lambda: run(runs, 1),
        "run repeated": lambda: repeated(runs, 1),
        "calibrated run": lambda: run(runs, 2),
        "interrupted run": lambda: resumed(folder / "interrupted.sqlite"),
        "study": lambda: study(folder / "study"),
        "live log": lambda: live(log),
        "live tutor of a run": lambda: tutor(ts.Tutor.from_run(runs, "helping", run=1, log=log)),
    }
    for name in ("irt", "memory-bkt"):
        file = folder / f"models/{name}.json"
        asked[f"live tutor of {name}"] = lambda file=file: tutor(ts.Tutor.load(file, log=log))
    for file in sorted(folder.glob("models/*.json")):
        asked[f"model {file.stem}"] = lambda file=file: model(file)
    for file in sorted(folder.glob("tutors/*.json")):
        asked[f"tutor {file.stem}"] = lambda file=file: tutor(ts.Tutor.load(file))
    return asked
