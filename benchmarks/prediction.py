"""Next-answer AUC on two public data sets, against published figures, and the time to fit."""

import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import Report, data
from scipy import sparse

import tutor_sim as ts

DATA_SETS = ("assistments-2009", "statics-2011")
# By kind: Gervet et al.'s five-fold AUC on each data set, and how far below it we may fall.
PUBLISHED = {
    "pfa": ((0.724, 0.691), 0.005),
    "best-lr": ((0.772, 0.819), 0.005),
    "dkt": ((0.757, 0.829), 0.01),
    "ability-bkt": ((0.759, 0.811), 0.01),
}
BOOSTED_AUC = (0.795, 0.840)
MOST_SECONDS = {"ability-bkt": 10, "best-lr": 10, "boosted": 60}
KINDS = ("bkt", "irt", "elo", "afm", "pfa", "das3h", "best-lr", "ability-bkt", "dkt", "boosted")
WITH_ITEMS_FILE = ("afm", "pfa", "das3h", "best-lr")


def write_items(folder: Path, path: Path) -> Path:
    """The logs' `skill_id` names a combination of skills; the matrix has the skills themselves."""
    item, skill = sparse.load_npz(folder / "q_mat.npz").nonzero()
    tags = pl.DataFrame({"item": item, "skills": skill.astype(str)})
    tags.group_by("item").agg(pl.col("skills").str.join(";")).sort("item").write_csv(path)
    return path


def without_twins(train, test):
    """Leaves out test students who are also in the training file, under another id.

    Twins share ten wrong answers, and agree on 95% of the items that both answered.
    """
    names = {name: at for at, name in enumerate({*train.curriculum.items, *test.curriculum.items})}

    def tables(log):
        item = np.array([names[name] for name in log.curriculum.items])[log.item]
        shape = len(log.roster), len(names)
        return [
            sparse.csr_array((np.ones(rows.sum()), (log.student[rows], item[rows])), shape)
            for rows in (~log.correct, log.correct)
        ]

    wrong, differ, unlike, right = (
        (a @ b.T).toarray() for a in tables(test) for b in tables(train)
    )
    twins = (wrong >= 10) & (wrong + right >= 19 * (differ + unlike))
    return test.select(~twins.any(axis=1))


def scores(log, model, **split):
    return ts.evaluate(log, model, **split).to_dict()["models"][0]


def main(scratch: Path) -> None:
    report = Report()
    for index, name in enumerate(DATA_SETS):
        files = [data() / name / "train.csv", data() / name / "test.csv"]
        items = write_items(data() / name, scratch / "items.csv")
        logs = {False: ts.read_log(files), True: ts.read_log(files, items=items)}
        for kind in KINDS:
            published, slack = PUBLISHED.get(kind, (None, 0))
            found = scores(logs[kind in WITH_ITEMS_FILE], kind, folds=5)["auc"]
            least = published and published[index] - slack
            report.add(f"{name}, five folds: {kind}, AUC", found, least=least)

        train, test = map(ts.read_log, files)
        single = without_twins(train, test)
        report.add(
            f"{name}: test students with a twin in training", len(test.roster) - len(single.roster)
        )
        for kind, most in MOST_SECONDS.items():
            started = time.process_time()
            model = ts.fit(train, kind)
            seconds = time.process_time() - started
            report.add(
                f"{name}, train.csv: {kind}, fit", seconds, "s", most=None if index else most
            )
            found, title = scores(train, model, test=test), f"{name}, test.csv: {kind}"
            targeted = kind == "boosted"
            report.add(
                f"{title}, AUC", found["auc"], least=BOOSTED_AUC[index] if targeted else None
            )
            report.add(
                "    calibration error",
                found["calibration_error"],
                most=0.015 if targeted else None,
            )
            report.add("    AUC without twins", scores(train, model, test=single)["auc"])
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
