import json
from pathlib import Path

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

import tutor_sim as ts
from tutor_sim.reports.audit import audit_document


def test_a_class_of_25_is_told_what_to_check_and_how_little_it_can_show(marks, cli):
    correct = marks(25, 1.5, np.linspace(-2, 0, 12))
    correct[:, 2] ^= True
    names = [f"Q{number}" for number in range(1, 13)]
    frame = pl.DataFrame(correct.astype(int), names).with_row_index("student")
    frame.write_csv("quiz.csv")
    out = cli("audit", "quiz.csv").out
    assert "Start with item Q3 (mis-keyed), which affects 25 students" in out
    assert "accuracy is good to ±16 points and discrimination to ±0.3" in out
    assert "the hardest were Q" in out
    assert "One quiz cannot show learning" in out
    assert all(f"\n{name} " in out for name in names)


def test_the_terminal_has_ten_and_the_page_has_all(marks, quiz, cli):
    quiz(marks(60, 1.0, [-6] * 15 + [0] * 30)).to_frame().write_csv("log.csv")
    found = cli("audit", "log.csv", "--json").json
    assert found["items"][0].keys() >= {"item", "answers", "accuracy", "discrimination", "flags"}
    assert found["skills"][0].keys() >= {"skill", "students", "slope", "low", "high", "finding"}
    out = cli("audit", "log.csv", "--report", "audit.html").out
    assert out.count("\nitem q.") == 10 < len(found["fixes"])
    page = Path("audit.html").read_text("utf-8")
    assert all(f">{item['item']}</td>" in page for item in found["items"])


def test_every_curve_is_drawn_and_names_stay_text(course, tmp_path):
    frame = course.to_frame().with_columns(pl.col("skill", "item") + "<script>")
    result = ts.audit(frame)
    figures = ts.charts(result)
    assert set(figures) == {"curves_to_fix", "items", "curves_little_learning", "curves_learning"}
    assert all(f">{skill}&lt;script" in figures["curves_learning"].svg for skill in "abc")
    ts.report(result, tmp_path / "audit.html")
    assert "<script" not in (tmp_path / "audit.html").read_text("utf-8")


def test_a_log_without_items_has_only_its_skills_audited(course):
    result = ts.audit(course.to_frame().drop("item"))
    assert result.items.is_empty()
    assert result.skills["finding"].to_list() == ["learning"] * 3 + ["little learning"]
    assert "names no items" in audit_document(result).cautions[0]


ROWS = st.tuples(
    st.integers(0, 11), st.integers(0, 3), st.sampled_from(["a", "b", "a~~b"]), st.booleans()
)


@given(st.lists(ROWS, min_size=1, max_size=30), st.integers(1, 12))
def test_any_small_log_is_audited(rows, copies):
    frame = pl.DataFrame(rows, ["student", "item", "skill", "correct"], orient="row")
    frame = pl.concat(frame.with_columns(pl.col("student") + 12 * copy) for copy in range(copies))
    result = ts.audit(frame)
    assert result.items["answers"].sum() == len(frame)
    assert audit_document(result).headline
    json.dumps(result.to_dict(), allow_nan=False)
