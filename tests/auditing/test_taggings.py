import numpy as np
import polars as pl
import pytest

import tutor_sim as ts


@pytest.fixture(scope="module")
def frame(course):
    """`partial` is a poor tagging that covers only the rows that are easiest to predict."""
    frame = course.select(np.arange(200) < 60).to_frame()["student", "item", "skill", "correct"]
    number = pl.col("item").str.extract(r"(\d+)").cast(pl.Int64)
    is_easy = (pl.col("skill") == "flat") | (pl.col("correct") == 0) | (number % 2 == 0)
    return frame.with_columns(poor=number % 4, partial=pl.when(is_easy).then(number % 3))


def test_the_true_tagging_wins_though_a_rival_scores_better_on_its_own_rows(frame):
    def alone(column):
        log = ts.read_log(frame, columns={"skill": column})
        return ts.evaluate(log, "ability-bkt").leaderboard["log_loss"][0]

    frame = frame.with_columns(pl.when(pl.col("skill").is_in(["flat", "a"])).then("partial"))
    assert alone("partial") < alone("skill")
    table = ts.audit(frame, ["partial", "poor"]).taggings
    assert table["tagging"][0] == "the log's own"
    assert set(table["answers"]) == {frame["partial"].count()}
    assert table.filter(tagging="partial")["low"].item() > 0


def test_the_same_tagging_under_other_names_differs_by_nothing(course):
    log = course.select(np.arange(200) < 30)
    renamed = log.curriculum.model_copy(update={"skills": ("w", "x", "y", "z")})
    table = ts.audit(log, {"renamed": renamed}).taggings
    assert table["difference", "low", "high"].row(1) == pytest.approx((0, 0, 0), abs=1e-6)


def test_a_file_tags_only_the_items_that_it_lists(frame, tmp_path):
    listed = frame.filter(pl.col("skill") != "c")
    listed.select("item", skill="poor").unique().write_csv(path := tmp_path / "rival.csv")
    table = ts.audit(frame, path).taggings
    assert table["tagging", "tagged", "answers"].rows() == [
        ("the log's own", len(frame), len(listed)),
        (str(path), len(listed), len(listed)),
    ]


def test_of_several_skill_models_the_first_named_is_audited(frame, cli):
    frame.drop("partial").rename({"skill": "KC (True)", "poor": "KC (Poor)"}).write_csv("log.csv")
    assert "2 skill models" in cli("audit", "log.csv").err
    found = cli("audit", "log.csv", "--tagging", "KC (Poor)", "--tagging", "KC (True)", "--json")
    assert found.json["tagging"] == "KC (Poor)"
    assert [row["tagging"] for row in found.json["taggings"]] == ["KC (True)", "KC (Poor)"]


def test_the_logs_own_column_is_not_its_own_rival(frame):
    assert ts.audit(frame, "skill").taggings.is_empty()


def test_what_cannot_be_compared_is_refused(frame):
    with pytest.raises(ts.InputError, match=r"taggings='por'.*no column 'por'"):
        ts.audit(frame, "por")
    with pytest.raises(ts.InputError, match="no columns to choose from"):
        ts.audit(ts.read_log(frame), "poor")
    with pytest.raises(ts.InputError, match="without items or times"):
        ts.audit(frame.drop("item"), "partial")
    with pytest.raises(ts.InputError, match="at least two students"):
        ts.audit(frame.filter(student=frame["student"][0]), "poor")
    apart = frame.with_columns(rest=pl.when(pl.col("partial").is_null()).then(pl.lit("x")))
    with pytest.raises(ts.InputError, match="that every tagging covers"):
        ts.audit(apart, ["partial", "rest"])
