"""A mastery rule's replay on a real log, in the terminal."""

from tutor_sim.calibration.rule_replay import RuleReplay
from tutor_sim.reports.terminal import plain, show, table


def show_rule_replay(replay: RuleReplay) -> None:
    found = replay.summary
    show(
        plain(
            f"The log can answer for {found['answered']:.1%} of its {found['sequences']:,} "
            "sequences (one student on one skill).",
            "bold",
        )
    )
    if found["answered"] < 1:
        show(f"In the rest, it runs out before {replay.rule} would have stopped.")
    rows = [
        ["mean attempts", f"{found['attempts_low']:.1f}", f"{found['attempts_high']:.1f}"],
        ["median attempts", f"{found['median_low']:g}", f"{found['median_high']:g}"],
        *(
            [f"stopped within {attempts} attempts", f"{low:.1%}", f"{high:.1%}"]
            for attempts, low, high in replay.stopped_within.rows()
        ),
    ]
    show("", table(["Under the rule", "at least", "at most"], rows), "")
    show(
        f"The log has {found['logged']:.1f} attempts a sequence. The rule would have spared "
        f"{found['attempts_saved']:,} of them in all."
    )
    if found["next_correct"] is not None:
        show(
            f"Where it declared mastery and practice went on, "
            f"{found['next_correct']:.1%} of the next answers were right."
        )
    if found["answered"] < 1:
        show(
            "The bounds suppose that the missing answers stop the rule at once, or not before "
            f"the cap of {replay.cap}. For an estimate between them, use `tutor-sim calibrate`."
        )
