"""Explanations: accuracy on Beetle beside TF-IDF, and speed beside pyAgrum."""

import sys
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import Report, cpu_seconds, data

import tutor_sim as ts
from tutor_sim.explanations.network import Untrained

sys.path.append(str(Path(__file__).parent.parent))
from tests.explanations.agrum import PaperNetwork

report = Report()
files = {name: data() / f"beetle/{name}.csv" for name in ("problems", "answers")}

for by in ("student", "problem"):
    scores = ts.evaluate_explanations("circuits", **files, by=by)
    f = dict(scores.classifiers["kind", "f"].iter_rows())
    for kind, low, high in scores.classifiers["kind", "low", "high"].iter_rows():
        report.add(f"F by {by}: {kind} ({low:.3f} to {high:.3f})", f[kind])
    report.add(f"F by {by}: combined less tfidf", f["combined"] - f["tfidf"], least=0.04)
    for name, value in scores.labels.items():
        report.add(f"Five-way label by {by}: {name}", value)

texts = pl.read_csv(files["answers"])["problem", "text"].rows()
for kind in ("bn-shared", "combined"):
    started = time.process_time()
    explainer = ts.load_explainer("circuits", **files, classifier=kind)
    report.add(f"{kind}: reading and training", time.process_time() - started, "s")
    times = [1000 * cpu_seconds(lambda e=explainer, row=row: e.classify(*row), 1) for row in texts]
    report.add(f"{kind}: text to classes, mean", np.mean(times), "ms", most=5)
    report.add(f"{kind}: text to classes, 99th percentile", np.quantile(times, 0.99), "ms", most=5)

network = Untrained(0.7)
largest = max(explainer.problems.values(), key=lambda problem: len(problem.classes))
pumpkin = ts.load_explainer("pumpkin").problems["pumpkin"]
for name, problem, said in (
    ("pumpkin", pumpkin, [each.reference.text for each in pumpkin.classes]),
    ("Beetle's largest problem", largest, [text for own, text in texts if own == largest.name]),
):
    readings, oracle = list(map(problem.read, said)), PaperNetwork(problem, {})
    ours = cpu_seconds(lambda each=readings: list(map(network.posteriors, each)))
    theirs = cpu_seconds(lambda each=readings, o=oracle: [o.posteriors(r, 0.7) for r in each])
    report.add(f"Inference on {name}", 1000 * ours / len(said), "ms")
    report.add(f"Inference on {name}, against pyAgrum", theirs / ours, "×", least=10)
report.finish()
