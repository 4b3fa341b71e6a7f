"""Adaptive tests of 20 items from a bank of 300, beside catsim, on the same items and abilities.

TUTOR_SIM_PEER_PYTHON names an interpreter that has catsim.
"""

import json
import os
import subprocess

import numpy as np
from harness import Report, cpu_seconds
from scipy import special

import tutor_sim as ts
from tutor_sim.data.roster import Roster
from tutor_sim.engine.simulation import simulate
from tutor_sim.logs.runs import simulated_log
from tutor_sim.tracers.replay import replay

ITEMS, LENGTH, STUDENTS, PEER_STUDENTS = 300, 20, 10_000, 1000
PEER = f"""
import json, sys, time
import numpy as np
from catsim import ItemBank
from catsim.estimation import NumericalSearchEstimator
from catsim.initialization import FixedPointInitializer
from catsim.selection import MaxInfoSelector
from catsim.simulation import Simulator
from catsim.stopping import TestLengthStopper

items, abilities = map(np.array, json.load(sys.stdin))
simulator = Simulator(ItemBank(items), abilities)
started = time.process_time()
simulator.simulate(
    FixedPointInitializer(0), MaxInfoSelector(), NumericalSearchEstimator(),
    TestLengthStopper(max_items={LENGTH}),
)
print(json.dumps([len(abilities) * {LENGTH} / (time.process_time() - started), simulator.rmse]))
"""

# The distributions of catsim's own generator, for three-parameter items.
SLOPE, DIFFICULTY, GUESS = (
    np.random.default_rng(0).normal([1.2, 0, 0.25], [0.25, 1, 0.02], (ITEMS, 3)).T
)


class Examinees(ts.Population):
    def initial_state(self, roster):
        state = super().initial_state(roster)
        return state | {"ability": special.ndtri((roster.keys >> 12) / 2.0**52)}

    def p_correct(self, who, item, now):
        solves = special.expit(SLOPE[item] * (self.state["ability"][who] - DIFFICULTY[item]))
        return GUESS[item] + (1 - GUESS[item]) * solves

    def known(self, who, skill, now):
        return self.state["ability"][who] > 1

    def practise(self, who, item, correct, now):
        pass


def main() -> None:
    curriculum = ts.Curriculum.uniform(["test"], ITEMS)
    curves = np.column_stack([SLOPE, DIFFICULTY, GUESS]).tolist()
    fitted = {
        "items": {"test": dict(zip(curriculum.items, curves, strict=True))},
        "skills": {},
        "pooled": [1, 0, 0],
    }
    tutor = {
        "tracer": {"kind": "irt", "fitted": fitted},
        "mastery": "streak",
        "sequencer": {"kind": "placement", "items": LENGTH},
    }
    scenario = ts.load_scenario(
        {
            "students": STUDENTS,
            "curriculum": curriculum,
            "populations": {"p": Examinees()},
            "tutors": {"t": tutor},
        }
    )
    ts.run(scenario, students=10)  # Start-up is not timed.
    ours = STUDENTS * LENGTH / cpu_seconds(lambda: ts.run(scenario))

    world = scenario.world(Examinees(), scenario.tutors["t"])
    responses = simulate(world, range(PEER_STUDENTS), record=PEER_STUDENTS).events["responses"]
    *_, last = replay(world.tutor.tracer, simulated_log(curriculum, {"": responses}))
    roster = Roster.numbered(range(PEER_STUDENTS), scenario.seed)
    abilities = Examinees().start(curriculum, roster).state["ability"]
    error = np.sqrt(np.mean((last.tracer.ability(last.who) - abilities) ** 2))

    given = json.dumps([[[*curve, 1] for curve in curves], abilities.tolist()])
    command = [os.environ["TUTOR_SIM_PEER_PYTHON"], "-c", PEER]
    peer, peer_error = json.loads(subprocess.check_output(command, input=given, text=True))
    report = Report()
    report.add("catsim", peer, "/s")
    report.add("placement", ours, "/s")
    report.add("    over catsim", ours / peer, "×", least=100)
    report.add("RMSE of ability, catsim", peer_error)
    report.add("RMSE of ability, placement", error, most=peer_error)
    report.finish()


if __name__ == "__main__":
    main()
