"""The study of M. Rifaki, "Advanced Models for Student Knowledge Estimation".

Six models, on two synthetic and two real data sets, over 100 random 90:10 splits of the students.

    python scenarios/paper_study.py [--data FOLDER] [--splits N] [--out FOLDER]

Without the real data it runs the synthetic half. docs/paper.md says where to get the rest.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

import tutor_sim as ts

MODELS = {
    "always-correct": "always-correct",
    "bernoulli": "bernoulli",
    "logistic": "logistic",
    "average": "average",
    "bkt": "bkt restarts=10 shrinkage=0",
    "clustered-bkt, median": "clustered-bkt restarts=10 shrinkage=0",
    "clustered-bkt, k-means": "clustered-bkt restarts=10 shrinkage=0 method=k-means",
}
STUDENTS, SKILLS, ATTEMPTS = 500, 10, 20
LEAST_ANSWERS = 5

# The paper gives no parameter values. These were chosen once, before any result was seen.
POPULATIONS = {
    "IRT": {
        "kind": "irt-two-valued",
        "prior": {"beta": [3, 7]},
        "learn": {"beta": [3, 17]},
        "correlations": [["prior", "learn", 0.9]],
        "ability_unknown": -2.0,
        "ability_known": 2.5,
        "guess": 0.25,
    },
    "BKT": {
        "kind": "bkt",
        "prior": [0.1, 0.15, 0.2, 0.25, 0.3, 0.3, 0.35, 0.4, 0.45, 0.5],
        "learn": [0.2, 0.1, 0.25, 0.15, 0.05, 0.3, 0.1, 0.2, 0.15, 0.1],
        "guess": [0.2, 0.25, 0.1, 0.3, 0.15, 0.2, 0.25, 0.1, 0.3, 0.15],
        "slip": [0.05, 0.1, 0.15, 0.05, 0.1, 0.1, 0.05, 0.15, 0.1, 0.05],
    },
}
REAL = {
    "KDD": ["algebra-2005/responses.csv"],
    "ASSISTments": ["assistments-2009/train.csv", "assistments-2009/test.csv"],
}


def simulated(population: dict[str, Any]) -> ts.ResponseLog:
    scenario = {
        "seed": 1,
        "students": STUDENTS,
        "curriculum": {"skills": SKILLS, "items_per_skill": ATTEMPTS},
        "populations": {"all": population},
        "tutors": {"fixed": {"mastery": {"kind": "fixed", "attempts": ATTEMPTS}}},
    }
    with tempfile.TemporaryDirectory() as folder:
        ts.run(scenario, db=Path(folder, "study.sqlite"))
        return ts.read_log(ts.read_log(Path(folder, "study.sqlite")).to_frame())


def cut_down(files: list[Path]) -> ts.ResponseLog:
    """Sequences that are long enough, on the ten skills that have the most of them."""
    rows = pl.concat(ts.read_log(file).to_frame() for file in files)
    rows = rows.filter(pl.len().over("student", "skill") >= LEAST_ANSWERS)
    sizes = rows.group_by("skill").agg(pl.n_unique("student"))
    skills = sizes.sort("student", "skill", descending=True)["skill"].head(SKILLS)
    return ts.read_log(rows.filter(pl.col("skill").is_in(skills.to_list())))


def data_sets(data: Path | None) -> Iterator[tuple[str, ts.ResponseLog]]:
    for name, population in POPULATIONS.items():
        yield name, simulated(population)
    for name, files in REAL.items():
        if data and all((data / file).is_file() for file in files):
            yield name, cut_down([data / file for file in files])
        else:
            print(f"Skipping {name}: --data must hold {' and '.join(files)}", file=sys.stderr)


def print_table(title: str, spread: pl.DataFrame, metric: str) -> None:
    rows = spread.filter(metric=metric).fill_null(float("nan"))
    cells = [f"{mean:.3f} ± {sd:.3f}" for mean, sd in rows.select("mean", "sd").rows()]
    table = rows.with_columns(cell=pl.Series(cells)).pivot("data", index="model", values="cell")
    print(f"\n{title}")
    for model, *figures in [table.columns, *table.rows()]:
        print(f"{model:<22}" + "".join(f"{figure:>15}" for figure in figures))


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the paper's study.")
    parser.add_argument("--data", type=Path, default=os.environ.get("TUTOR_SIM_DATA"))
    parser.add_argument("--splits", type=int, default=100)
    parser.add_argument("--out", type=Path, help="a folder for spread.csv and roc.csv")
    options = parser.parse_args()

    results = {}
    for name, log in data_sets(options.data):
        results[name] = ts.evaluate(log, MODELS, monte_carlo=options.splits)
        counts = results[name].per_sequence.row(0, named=True)
        share = counts["sequences_without_auc"] / counts["sequences"]
        print(f"{name}: {log}; {share:.0%} of sequences are all right or all wrong", flush=True)
    tables = {
        table: pl.concat(
            getattr(result, table).with_columns(data=pl.lit(name))
            for name, result in results.items()
        )
        for table in ("spread", "roc")
    }
    for prefix, how in (("sequence_", "averaged over sequences"), ("", "pooled over responses")):
        for metric, title in (("mse", "MSE"), ("error_rate", "Error rate"), ("auc", "AUC")):
            print_table(f"{title}, {how}", tables["spread"], prefix + metric)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            table.write_csv(options.out / f"{name}.csv")


if __name__ == "__main__":
    main()
