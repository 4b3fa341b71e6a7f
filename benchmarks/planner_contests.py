"""The contests that the planner is judged in, and the rivals that it must beat."""

from itertools import product

TUNING_SEED, REPORTED_SEED = 101, 1

CLOZE = {
    "schedule": {"sessions": 3, "minutes": 15, "every_days": 1},
    "post_test": {"days_after": 2},
}
"""Most students in the log came back after one to three days."""
ASSISTMENTS = {"schedule": {"sessions": 4, "minutes": 10, "every_days": 2}}
"""For equal minutes. The contest over attempts has no schedule."""

TRACERS = ("bkt", "ability-bkt", "memory-bkt")
_TEACHERS = {
    "blocked": [{}],
    "interleaved": [{}],
    "weakest": [{}],
    "random": [{}],
    "prerequisites": [{}],
    "oatutor": [{}],
    "zpdes": [{}, {"zone": 100}],
    "target-success": [{}, {"target": 0.3, "skills": 100, "items": 1}],
}
_RULES = [
    *({"kind": "threshold", "at": at} for at in (0.7, 0.85, 0.95, 0.99)),
    *({"kind": "threshold", "at": at, "lapses_below": at} for at in (0.7, 0.85, 0.95)),
    {"kind": "streak", "length": 3},
    {"kind": "predictive-similarity"},
    {"kind": "fixed", "attempts": 200},  # Practice until the time is up.
]
_REVIEWERS = {"review": [{"below": 0.6}, {"below": 0.8}, {"below": 0.95}], "leitner": [{}]}


def rivals() -> dict[str, list[dict]]:
    """For each built-in sequencer, the tutors among which its best is sought."""
    sequencers = {
        kind: [{"kind": kind, **each} for each in settings] for kind, settings in _TEACHERS.items()
    } | {
        kind: [
            [{"kind": kind, **each}, teacher]
            for each in settings
            for teacher in ("blocked", "weakest")
        ]
        for kind, settings in _REVIEWERS.items()
    }
    return {
        kind: [
            {"tracer": {"kind": tracer}, "mastery": rule, "sequencer": sequencer}
            for tracer, rule, sequencer in product(TRACERS, _RULES, choices)
        ]
        for kind, choices in sequencers.items()
    }
