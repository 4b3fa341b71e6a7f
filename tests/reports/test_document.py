import re
from html import unescape

import numba
import pytest

import tutor_sim as ts
from tutor_sim.reports import html
from tutor_sim.reports.document import Chart, Document, Section, Span, Table, Tone
from tutor_sim.reports.formatting import estimate
from tutor_sim.reports.terminal import noting_compilation, show, show_document
from tutor_sim.stats.intervals import Interval

MARKUP = "[bold]<b>{{7*7}}\x1b[2J"
PLACES = ["subject", "headline", "finding", "caution", "title", "sentence", "header", "cell"]


def document():
    subject, headline, finding, caution, title, sentence, header, cell = (
        place + MARKUP for place in PLACES
    )
    table = Table([header], [[(Span(cell, Tone.BAD), Span("!"))]])
    sections = [Section(title, [sentence, table]), Section("Undrawn", [Chart("no", lambda: None)])]
    details = [Section("Small print", ["seldom needed"])]
    return Document(subject, headline, [finding], [caution], sections, details)


def test_both_renderers_keep_text_as_text_and_leave_out_empty_sections(capsys):
    show_document(document())
    printed, page = capsys.readouterr().out, html.page(document())
    assert "<b>" not in page
    for shown in (printed, unescape(page)):
        assert all(place + r"[bold]<b>{{7*7}}\x1b[2J" in shown for place in PLACES)
        assert "Undrawn" not in shown
    assert printed.index("cell") < printed.index("headline")
    assert page.index("headline") < page.index("cell[")


def test_details_are_printed_only_on_request_and_folded_on_a_page(capsys):
    for details in (False, True):
        show_document(document(), details=details)
        assert ("seldom needed" in capsys.readouterr().out) == details
    assert "<details>\n<summary>Small print</summary>" in html.page(document())


def test_a_wide_table_is_split_with_no_figure_lost_or_folded(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    figures = [f"{n}00.0 [{n}00.0, {n}99.9]" for n in range(1, 8)]
    show(Table(["", *"abcdefg"], [["attempts", *figures]]))
    printed = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    assert all(printed.count(figure) == 1 for figure in figures)
    assert printed.count("attempts") == 4
    assert max(map(len, printed.splitlines())) <= 60


@pytest.mark.parametrize(
    ("interval", "text", "tone"),
    [
        (Interval(1234.56, 0.04, 2000), "+1,234.6 [0.0, 2,000.0]", Tone.STRONG),
        (Interval(-0.01, -1, 1), "+0.0 [-1.0, 1.0]", Tone.PLAIN),
        (Interval(-2), "-2.0", Tone.PLAIN),
        (Interval(), "–", Tone.PLAIN),
    ],
)
def test_a_difference_stands_out_only_if_its_interval_excludes_zero(interval, text, tone):
    spans = estimate(interval, signed=True)
    assert ("".join(span.text for span in spans), spans[0].tone) == (text, tone)


def test_a_page_has_the_sentences_that_the_command_prints(cli, tmp_path):
    ts.run("quickstart", "runs.sqlite", students=30)
    ts.export("runs.sqlite", "log.csv", population="bkt", tutor="ten-each")
    for command, result in {
        ("fit", "log.csv"): ts.fit("log.csv"),
        ("replay-rule", "log.csv"): ts.replay_rule("log.csv", "threshold at=0.95"),
        ("power", "quickstart", "--students", 100): ts.power("quickstart", students=100),
    }.items():
        ts.report(result, "report.html")
        page = unescape((tmp_path / "report.html").read_text())
        summary = cli(*command).out.partition("\nSummary\n")[2].splitlines()
        assert summary
        assert all(line.lstrip("-! ") in page for line in summary)


def test_compiling_is_announced_once_and_only_if_it_happens(capsys):
    double, halve = numba.njit(lambda x: 2 * x), numba.njit(lambda x: x / 2)
    with noting_compilation():
        assert halve(double(3)) == 3
    assert capsys.readouterr().err.count("Compiling") == 1
    with noting_compilation():
        assert double(4) == 8
    assert not capsys.readouterr().err
