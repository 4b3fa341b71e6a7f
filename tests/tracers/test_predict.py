import polars as pl
import pytest

import tutor_sim as ts

ANSWERS = pl.DataFrame(
    {"student": ["bo", "ada", "bo", "ada"], "skill": "Adding", "correct": [0, 1, 1, 0]}
)


def test_each_prediction_uses_only_that_students_earlier_answers():
    model = ts.fit(ANSWERS, "bkt", prior=0.5, learn=0.2, guess=0.2, slip=0.1)
    after_right, after_wrong = (0.2 + 0.7 * (0.2 + 0.8 * known) for known in (9 / 11, 1 / 9))
    predicted = model.predict(ANSWERS)
    assert predicted["student", "correct"].rows() == [("ada", 1), ("ada", 0), ("bo", 0), ("bo", 1)]
    assert predicted["p_correct"].to_list() == pytest.approx([0.55, after_right, 0.55, after_wrong])
    assert model.predict(ANSWERS).equals(predicted)


def test_a_skill_is_recognised_under_another_spelling():
    other = ANSWERS.with_columns(skill=pl.lit("other"), correct=1)
    model = ts.fit([ANSWERS, other], "bernoulli")
    predicted = model.predict(ANSWERS.with_columns(skill=pl.lit("adding")))
    assert predicted["skill", "p_correct"].unique().rows() == [("adding", 0.5)]
