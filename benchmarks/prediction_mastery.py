"""What a threshold of 0.95 does with each tracer, fitted on a pilot of ability-BKT students."""

import tempfile
from pathlib import Path

from harness import Report

import tutor_sim as ts

KINDS = ("bkt", "elo", "afm", "pfa", "das3h", "best-lr", "ability-bkt", "dkt", "boosted")
WORLD = """
seed = 2
students = 1000
curriculum = { skills = 10, items_per_skill = 20 }
populations.mixed = { kind = "ability-bkt" }
"""
TUTOR = 'tutors.{0} = {{ tracer.kind = "{0}", mastery = {{ kind = "threshold", at = 0.95 }} }}\n'


def main(scratch: Path) -> None:
    report, scenario = Report(), scratch / "scenario.toml"
    scenario.write_text(WORLD + "".join(map(TUTOR.format, KINDS)))
    result = ts.run(ts.load_scenario(scenario), scratch / "runs.sqlite", record="none")
    for arm in result.to_dict()["arms"]:
        for metric in ("attempts", "false_mastery", "unfinished"):
            report.add(f"{arm['tutor']}: {metric}", arm["metrics"][metric]["mean"])
    report.finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
