"""The real job, on one core: a whole public log is calibrated, and its study is run.

Simulation is set beside plain SimPy, and the whole beside one fit of pyBKT to the same log.
"""

import sys
import tempfile
import time
import warnings
from pathlib import Path

from bkt import run_peer
from harness import Report, data, plain_simpy

import tutor_sim as ts
from tutor_sim.engine.simulation import simulate
from tutor_sim.experiments.arms import fitted_worlds

LOGS = {
    "assistments": "assistments-2009/train.csv",
    "cloze": "cloze/responses.csv",
    "statics": "statics-2011/train.csv",
    "algebra": "algebra-2005/responses.csv",
}


def warm_up(log):
    """Compiling and importing are not timed."""
    with tempfile.TemporaryDirectory() as folder:
        ts.calibrate(log.select(log.starts[1:] <= max(log.starts[8], 3000)), folder, resamples=10)
        ts.run(Path(folder, "scenario.toml"), students=5)


def rates(scenario):
    """Responses per CPU-second: over all arms, and over those that have no multiscale in them."""
    totals = {"all": [0, 0.0], "others": [0, 0.0]}
    for world in fitted_worlds(scenario).values():
        started = time.process_time()
        responses = simulate(world, range(scenario.students)).summary.responses
        seconds = time.process_time() - started
        remembers = world.population.bytes_per_item_met() or world.tutor.bytes_per_item_met()
        for total in [totals["all"]] if remembers else totals.values():
            total[0], total[1] = total[0] + responses, total[1] + seconds
    return [responses / seconds for responses, seconds in totals.values()]


def measure(report, name):
    log = ts.read_log(data() / LOGS[name])
    warm_up(log)
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        ts.calibrate(log, folder)
        calibrated = time.process_time()
        scenario = ts.load_scenario(Path(folder, "scenario.toml"))
        ts.run(scenario).to_dict()
        ended = time.process_time()
    peer = run_peer(log.to_frame(), "plain")["plain"]["seconds"]
    report.add(f"{name}, {len(log):,} responses: calibrate", calibrated - started, "CPU s")
    report.add("  run", ended - calibrated, "CPU s")
    report.add("  one fit of pyBKT", peer, "CPU s")
    report.add("  calibrate and run, in such fits", (ended - started) / peer, most=30)
    (every, others), plain = rates(scenario), plain_simpy()
    report.add("  arms, over plain SimPy", every / plain, "×", least=14)
    report.add("  those with no multiscale students or tracer", others / plain, "×")


if __name__ == "__main__":
    warnings.simplefilter("ignore", ts.InputWarning)
    figures = Report()
    for each in sys.argv[1:] or LOGS:
        measure(figures, each)
    figures.finish()
