import pytest

from tutor_sim.data.events import Status

BKT = {"kind": "bkt", "prior": 0.3, "learn": 0.2, "guess": 0.2, "slip": 0.1}
MASTERED, SET_ASIDE = Status.MASTERED, Status.SET_ASIDE
SHORT_FUSE = {"kind": "wheel-spinning", "after": 5}


@pytest.mark.parametrize(
    ("mastery", "answers", "stops"),
    [
        # Beliefs after right answers: .727, .938, .989.
        ("threshold", "1111", (3, MASTERED)),
        ({"kind": "threshold", "at": 0.9}, "1111", (2, MASTERED)),
        ("streak", "1101111", (6, MASTERED)),
        ({"kind": "fixed", "attempts": 2}, "000", (2, MASTERED)),
        # Averages: .5, .25, .625, .8125.
        ({"kind": "moving-average", "decay": 0.5, "at": 0.8}, "10111", (4, MASTERED)),
        (SHORT_FUSE, "110110", (5, SET_ASIDE)),
        (SHORT_FUSE, "01110000", None),
        ({"kind": "any", "rules": ["threshold", SHORT_FUSE]}, "000000", (5, SET_ASIDE)),
        (
            {"kind": "any", "rules": [{"kind": "fixed", "attempts": 5}, SHORT_FUSE]},
            "000000",
            (5, MASTERED),
        ),
        (
            {"kind": "all", "rules": ["streak", {"kind": "fixed", "attempts": 4}]},
            "11101111",
            (7, MASTERED),
        ),
        # After four right, P(correct) is .8986, and a wrong answer would move it by .0076.
        ("predictive-similarity", "111111", (4, MASTERED)),
        # A right answer, which has a chance of over a third, would always move it.
        ("predictive-similarity", "000000", None),
        ({"kind": "predictive-similarity", "confidence": 0.6}, "000000", (1, SET_ASIDE)),
    ],
)
def test_when_each_rule_stops(pupil, mastery, answers, stops):
    student = pupil({"tracer": BKT, "mastery": mastery}, skills=1)
    student.answer(answers)
    status = student.tutor.view.status[0, 0]
    assert ((len(student.items), status) if status else None) == stops


def test_mastery_lapses_with_time_and_is_earned_again(pupil):
    tracer = BKT | {"kind": "memory-bkt", "prior": 0, "half_life_days": 10, "spacing": 0}
    student = pupil(
        {"tracer": tracer, "mastery": {"kind": "threshold", "lapses_below": 0.6}}, skills=1
    )
    assert student.answer("1" * 9) == [0] * 4
    assert student.answer("1" * 9, day=5) == []
    assert student.answer("1" * 9, day=10) == [0] * 2
    assert [each.status[0] for each in student.tutor.take_decisions()] == [1, 0, 1]


def test_a_failed_review_reopens_a_streak(pupil):
    student = pupil(
        {"mastery": {"kind": "streak", "lapses": True}, "sequencer": ["leitner", "blocked"]},
        skills=1,
    )
    student.answer("111")
    assert student.answer("0111111", day=1) == [0] * 4


@pytest.mark.parametrize(
    ("limit", "status"),
    [({"max_attempts": 4}, Status.CAPPED), ({"reuse_items": False}, Status.OUT_OF_ITEMS)],
)
def test_a_limit_leaves_the_skill_and_declares_nothing(pupil, limit, status):
    student = pupil({"mastery": "streak", **limit}, skills=2, items_per_skill=4)
    assert student.answer("0" * 20) == [0] * 4 + [1] * 4
    assert student.tutor.view.status[0].tolist() == [status, status]
