"""The 2PL fit: against the published LSAT estimates, and beside mirt on 5,000 × 50 answers."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import Report, cpu_seconds, data
from scipy import special

import tutor_sim as ts

LTM_DISCRIMINATION = [0.8254, 0.7229, 0.8905, 0.6886, 0.6575]
LTM_DIFFICULTY = [-3.3597, -1.3696, -0.2799, -1.8659, -3.1236]
MIRT = """
import sys, time, mirt, numpy
answers, times = numpy.load(sys.argv[1]), []
for _ in range(7):
    started = time.process_time()
    fit = mirt.fit_mirt(answers, model="2PL", compute_standard_errors=False)
    times.append(time.process_time() - started)
print(min(times), fit.log_likelihood)
"""


def as_log(answers):
    student, item = np.indices(answers.shape).reshape(2, -1)
    return ts.read_log(
        pl.DataFrame({"student": student, "item": item, "skill": 0, "correct": answers.ravel()})
    )


def main(scratch: Path) -> None:
    if "TUTOR_SIM_PEER_PYTHON" not in os.environ:
        sys.exit("Set TUTOR_SIM_PEER_PYTHON to an interpreter that has mirt.")
    report = Report()
    lsat = ts.fit(data() / "lsat/lsat6.csv", "irt")
    (test,) = lsat.to_dict()["parameters"].values()
    found = np.array(
        [[*test[f"{name}_by_item"].values()] for name in ("discrimination", "difficulty")]
    )
    error = np.abs(found - [LTM_DISCRIMINATION, LTM_DIFFICULTY]).max()
    report.add("LSAT: largest difference from ltm's estimates", error, most=0.01)
    report.add("LSAT: difference in log-likelihood", abs(lsat.log_likelihood + 2466.653), most=0.01)

    random = np.random.default_rng(1)
    distance = random.normal(size=(5000, 1)) - random.normal(size=50)
    answers = random.binomial(1, special.expit(random.lognormal(0, 0.3, 50) * distance))
    np.save(scratch / "answers.npy", answers)
    command = [os.environ["TUTOR_SIM_PEER_PYTHON"], "-c", MIRT, str(scratch / "answers.npy")]
    peer, peer_likelihood = map(float, subprocess.check_output(command).split())
    log = as_log(answers)
    ours = cpu_seconds(lambda: ts.Tracer.of_kind("irt")().fit(log), repeats=7)
    report.add("5,000 × 50: mirt, without standard errors", peer, "s")
    report.add("5,000 × 50: irt", ours, "s")
    report.add("    share of mirt's time", ours / peer, most=0.5)
    report.add(
        "    log-likelihood above mirt's", ts.fit(log, "irt").log_likelihood - peer_likelihood
    )
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
