"""BKT beside pyBKT on ASSISTments 2009: the fit's time, its likelihood, and the predictions."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import Report, cpu_seconds, data

import tutor_sim as ts
from tutor_sim.tracers.bkt.tracer import Bkt
from tutor_sim.tracers.replay import predictions

NAMES = {
    "prior": "prior",
    "learns": "learn",
    "guesses": "guess",
    "slips": "slip",
    "forgets": "forget",
}


def run_peer(rows: pl.DataFrame, *variants: str) -> dict:
    if "TUTOR_SIM_PEER_PYTHON" not in os.environ:
        sys.exit("Set TUTOR_SIM_PEER_PYTHON to an interpreter that has pyBKT's C++ build.")
    with tempfile.TemporaryDirectory() as folder:
        rows.with_row_index("order_id").select(
            "order_id", "correct", user_id=pl.col("student").rle_id(), skill_name="skill"
        ).write_csv(Path(folder, "log.csv"))
        script = Path(__file__).with_name("bkt_peer.py")
        subprocess.run(
            [os.environ["TUTOR_SIM_PEER_PYTHON"], "-W", "ignore", script, folder, *variants],
            check=True,
        )
        return json.loads(Path(folder, "peer.json").read_text())


def with_parameters(parameters: list) -> Bkt:
    """A tracer that holds the rows of pyBKT's `params()`."""
    settings = {name: {} for name in NAMES.values()}
    for skill, theirs, _, value in parameters:
        settings[NAMES[theirs]][skill] = min(value, 1)
    return Bkt(**settings)


def main() -> None:
    report, folder = Report(), data() / "assistments-2009-three-line"
    train, test = (ts.read_log(folder / name) for name in ("train.csv", "test.csv"))
    rows = train.to_frame()
    peer = run_peer(rows)

    ts.fit(train)
    seconds = cpu_seconds(lambda: ts.fit(train))
    report.add("pyBKT, C++ build, 5 restarts", peer["plain"]["seconds"], "CPU s")
    report.add("Default fit, 10 restarts", seconds, "CPU s")
    report.add("  times as fast as pyBKT", peer["plain"]["seconds"] / seconds, "×", least=8)
    p = np.array(peer["plain"]["p"])
    report.add("Log-likelihood, pyBKT", np.log(np.where(train.correct, p, 1 - p)).sum())
    plain, forgetting = (ts.fit(train, shrinkage=0, forgets=each) for each in (False, True))
    report.add("Log-likelihood, shrinkage=0", plain.log_likelihood, least=-127_371)
    report.add("  with forgetting", forgetting.log_likelihood, least=-126_500)
    default, unshrunk = ts.evaluate(train, ["bkt", "bkt shrinkage=0"], test=test).scores.to_dicts()
    for name, bound in (("log_loss", "most"), ("auc", "least")):
        report.add(f"Held-out {name}, shrinkage=0", unshrunk[name])
        report.add(f"Held-out {name}, default", default[name], **{bound: unshrunk[name]})
    for name, fit in peer.items():
        ours = predictions(with_parameters(fit["parameters"]), ts.read_log(rows[fit["rows"]]))
        report.add(
            f"Largest gap to pyBKT's predictions, {name}", abs(ours - fit["p"]).max(), most=1e-6
        )
    report.finish()


if __name__ == "__main__":
    main()
