import numpy as np
import pytest
from scipy import special

import tutor_sim as ts
from tutor_sim.data.events import Action, Status

BKT = {"kind": "bkt", "prior": 0.3, "learn": 0.2, "guess": 0.2, "slip": 0.1}
TWO_RIGHT = {"mastery": {"kind": "streak", "length": 2}}


class Rasch(ts.Tracer):
    """Ability moves by a logit with each answer."""

    def initial_state(self, roster):
        return {"ability": np.zeros(len(roster))}

    def predict(self, who, item, now):
        return special.expit(self.state["ability"][who] - np.take(self.curriculum.difficulty, item))

    def belief(self, who, skill, now):
        return special.expit(self.state["ability"][who] - 2 * skill)

    def observe(self, who, item, correct, now):
        self.state["ability"][who] += np.where(correct, 1, -1)


def ladder(*difficulty, skills=1):
    tags = [(item * skills // len(difficulty),) for item in range(len(difficulty))]
    names = {"skills": list(map(str, range(skills))), "items": list(map(str, difficulty))}
    return names | {"item_skills": tags, "difficulty": difficulty}


def test_blocked_and_interleaved(pupil):
    assert pupil(TWO_RIGHT).answer("0111111111") == [0, 0, 0, 1, 1, 2, 2]
    assert pupil(TWO_RIGHT | {"sequencer": "interleaved"}).answer("0111111111") == [
        0,
        1,
        2,
        0,
        1,
        2,
        0,
    ]


def test_weakest_takes_the_lowest_belief_and_the_first_of_a_tie(pupil):
    student = pupil({"tracer": BKT | {"prior": [0.5, 0.3, 0.3]}, "sequencer": "weakest"})
    assert student.answer("10111") == [1, 2, 2, 0, 2]


def test_random_is_even_over_the_open_skills(play):
    tutor = {"tracer": BKT | {"prior": [0.3, 0.99, 0.3, 0.3]}, "sequencer": "random"}
    with pytest.warns(ts.InputWarning, match="floor"):
        chunk = play(
            BKT,
            tutor | {"mastery": {"kind": "threshold", "at": 0.9}},
            students=9000,
            curriculum={"skills": 4},
        )
    first = chunk.events["responses"].filter(step=0)
    assert np.bincount(first["skill"]) / 9000 == pytest.approx([1 / 3, 0, 1 / 3, 1 / 3], abs=0.015)


@pytest.mark.parametrize("size", [1, 2, 7, 16, 50])
def test_items_do_not_repeat_until_the_pool_is_used_up(pupil, size):
    student = pupil({"mastery": "streak"}, skills=1, items_per_skill=size)
    student.answer("0" * 3 * size)
    laps = np.reshape(student.items, (3, size))
    assert (np.sort(laps) == np.arange(size)).all()
    assert size < 7 or laps[0].tolist() != laps[1].tolist()
    assert student.probabilities[:size] == pytest.approx(1 / np.arange(size, 0, -1))


def test_prerequisites_come_first_even_if_they_are_set_aside(pupil):
    course = {"prerequisites": {"skill-1": ["skill-2", "skill-3"], "skill-2": "skill-3"}}
    student = pupil(TWO_RIGHT | {"sequencer": "prerequisites", "max_attempts": 3}, **course)
    assert student.answer("0001111111") == [2, 2, 2, 1, 1, 0, 0]


def test_target_success_follows_the_student(pupil):
    tutor = {
        "tracer": Rasch(),
        "mastery": "fixed",
        "sequencer": {"kind": "target-success", "target": 0.73},
    }
    student = pupil(tutor, **ladder(-3, -1.9, -1, 0, 1, 2))
    student.answer("110000")
    # The aim is a logit under the ability, among the items that are still unused.
    assert student.names == ["-1", "0", "1", "-1.9", "-3", "2"]


def test_placement_asks_near_the_ability_and_skips_what_it_finds_known(pupil):
    placement = {"kind": "placement", "items": 4, "known_at": 0.8}
    tutor = TWO_RIGHT | {"tracer": Rasch(), "sequencer": [placement, "blocked"]}
    student = pupil(tutor, **ladder(-1, 0, 1, 1.2, 2, 3, skills=2))
    student.answer("1101")
    assert student.names == ["0", "1", "2", "1.2"]
    assert student.tutor.view.status[0].tolist() == [Status.MASTERED, Status.OPEN]
    assert not student.tutor.view.attempts.any()
    assert student.answer("1111") == [1, 1]


def test_placement_teaches_nothing_and_counts_as_skipping(play):
    tutor = {"tracer": BKT, "sequencer": [{"kind": "placement", "items": 5}, "blocked"]}
    known, unknown = (
        play(BKT | {"prior": prior, "learn": 1, "slip": 0, "guess": 0}, tutor) for prior in (1, 0)
    )
    assert known.outcomes["attempts", "skipped", "over_practice"].row(0) == (5, 1, 0)
    assert unknown.events["responses"]["correct"].to_list()[:7] == [False] * 6 + [True]


def test_zpdes_favours_progress_within_its_zone(pupil):
    zpdes = {"kind": "zpdes", "zone": 2, "window": 1, "explore": 0.2}
    student = pupil({"mastery": "fixed", "sequencer": zpdes}, items_per_skill=1)
    first, *_ = student.answer("1")
    weights = student.tutor.sequencer.state["weight"][0]
    assert weights[first] == 0.5
    # That skill has all the weight, and the other of the two has half of the exploring.
    assert student.answer("0") == [first]
    assert student.probabilities == pytest.approx([0.5, 0.9])
    assert weights[first] == 0.5 * 0.5 + 0.5 * -1
    assert set(student.answer("0" * 8)) == {0, 1}


def test_leitner_intervals_double_and_a_wrong_answer_starts_again(pupil):
    student = pupil(TWO_RIGHT | {"sequencer": ["leitner", "blocked"]}, skills=1)
    student.answer("11")
    reviews = [day for day in range(1, 20) if student.answer("0" if day == 7 else "1", day=day)]
    assert reviews == [1, 3, 7, 8, 10, 14]
    assert student.action == Action.WAIT


def test_review_comes_when_recall_has_fallen_and_before_new_work(pupil):
    tracer = BKT | {"kind": "memory-bkt", "prior": 0, "half_life_days": 10, "spacing": 0}
    student = pupil({"tracer": tracer, "sequencer": ["review", "blocked"]})
    assert student.answer("1111") == [0] * 4
    # The belief of .985 falls under .8 after three days.
    assert student.answer("0", day=2.9) == [1]
    assert student.answer("111", day=3.1) == [0, 1, 1]


def test_a_teacher_is_asked_after_a_run_of_failures(pupil):
    student = pupil(TWO_RIGHT | {"sequencer": [{"kind": "ask-teacher", "after": 2}, "blocked"]})
    assert len(student.answer("010000")) == 4
    assert student.action == Action.HELP
    student.tutor.observe_help(student.who)
    assert len(student.answer("0000")) == 2


def test_oatutor_takes_the_least_mastered_problem_step_by_step_and_recycles(pupil):
    course = {
        "skills": ["a", "b"],
        "items": ["one-a", "two-a", "two-b", "three-a"],
        "item_skills": [(0,), (0,), (1,), (1,)],
        "problems": ["one", "two", "two", "three"],
    }
    tracer = BKT | {"prior": [0.5, 0.4], "learn": 0, "guess": 0.4, "slip": 0.4}
    student = pupil({"tracer": tracer, "sequencer": "oatutor"}, **course)
    student.answer("011100")
    # Products are .5, .2 and .4. After "two", the beliefs are .4 and .5.
    assert student.names == ["two-a", "two-b", "one-a", "three-a", "two-a", "two-b"]


class Wild(ts.Sequencer):
    item: int = 0

    def choose(self, view, who, now):
        choices = view.practise(who, np.zeros_like(who))
        choices.item[:] = self.item
        return choices


@pytest.mark.parametrize("item", [-1, 50, 10**9])
def test_an_impossible_choice_is_refused(pupil, item):
    with pytest.raises(ts.InputError, match="Wild must give"):
        pupil(TWO_RIGHT | {"sequencer": Wild(item=item)}).answer("1")


def test_a_sequencer_that_never_stops_is_stopped(play):
    outcomes = play(BKT, TWO_RIGHT | {"sequencer": Wild(), "max_attempts": 9}).outcomes
    assert outcomes["attempts", "unfinished"].row(0) == (9, 1)
