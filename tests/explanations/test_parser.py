import pytest
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Terminal 7 touches the plus pole", ["connected(positive, t7)"]),
        ("termnial 7 isn’t conected to 8", ["not connected(t7, t8)"]),  # noqa: RUF001
        ('7 and 8 aren"t disconnected', ["connected(t7, t8)"]),
        ("6, 7 and 8 link to minus", [f"connected(negative, t{n})" for n in (6, 7, 8)]),
        ("7 and 8 are joined and at equal potential", ["connected(t7, t8)", "same(state, t7, t8)"]),
        ("A and D sit inthe same loop", ["same(path, bulb_a, bulb_d)"]),
        ("<p><b>E</b>&nbsp;isn&#39;t lit</p>", ["not lit(bulb_e)"]),
        ("a lamp is dead", ["damaged(bulb)"]),
        ("D is lit but E is not", ["lit(bulb_d)", "not lit(bulb_e)"]),
        ("neither D nor E glows", ["not lit(bulb_d)", "not lit(bulb_e)"]),
        ("E is controlled by switch W", ["affects(switch_w, bulb_e)"]),
        ("switch W is open", ["not switched_on(switch_w)"]),
        ("E has an open loop", ["not closed(path, bulb_e)"]),
        ("D is blown, so it makes a gap", ["damaged(bulb_d)", "breaks(bulb_d)"]),
        ("D and E are not on the same closed loop", ["not same(path, bulb_d, bulb_e)"]),
        ("the meter gave 0.00 V", ["not reads_volts(_, _)"]),
    ],
)
def test_text_becomes_facts(circuits, text, facts):
    assert list(map(str, circuits.parser.parse(text).facts)) == facts


def test_they_means_what_the_question_lists(circuits):
    [fact] = circuits.problems["meter"].parse("they are joined").facts
    assert str(fact) == "connected(t7, t8)"


WORDS = "a and not it they 7 8 lamp D E loop same closed by , . but is gap with battery state if"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=60).map(" ".join) | st.text())
def test_any_text_gives_well_typed_facts(circuits, text):
    for fact in circuits.parser.parse(text).facts:
        assert circuits.ontology.read(str(fact)) == fact
