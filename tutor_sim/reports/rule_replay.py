"""The document of a mastery rule's replay on a real log."""

from tutor_sim.calibration.rule_replay import RuleReplay
from tutor_sim.reports.document import Document, Section, Table
from tutor_sim.reports.formatting import number


def rule_replay_document(replay: RuleReplay) -> Document:
    found = replay.summary
    findings = [
        f"The log has {number(found['logged'])} attempts a sequence. The rule would have spared "
        f"{found['attempts_saved']:,} of them in all."
    ]
    if found["next_correct"] is not None:
        findings.append(
            "Where it declared mastery and practice went on, "
            f"{found['next_correct']:.1%} of the next answers were right."
        )
    unanswered = (
        f"In the rest, the log runs out before {replay.rule} would have stopped. The bounds "
        "suppose that the missing answers stop the rule at once, or not before the cap of "
        f"{replay.cap}. For an estimate between them, use `tutor-sim calibrate`."
    )
    rows = [
        ["mean attempts", number(found["attempts_low"]), number(found["attempts_high"])],
        ["median attempts", f"{found['median_low']:g}", f"{found['median_high']:g}"],
        *(
            [f"stopped within {attempts} attempts", f"{low:.1%}", f"{high:.1%}"]
            for attempts, low, high in replay.stopped_within.rows()
        ),
    ]
    return Document(
        subject=f"{replay.rule}, replayed on real students",
        headline=f"The log can answer for {found['answered']:.1%} of its {found['sequences']:,} "
        "sequences (one student on one skill).",
        findings=findings,
        cautions=[unanswered] if found["answered"] < 1 else [],
        sections=[Section("Under the rule", [Table(["", "at least", "at most"], rows)])],
    )
