"""HTML reports, and the same in a notebook. The drawing libraries load on first use."""

from pathlib import Path

from tutor_sim._utils.files import Output, as_path, opens_with
from tutor_sim.advice.result import Advice
from tutor_sim.analysis.power import Power
from tutor_sim.analysis.result import RunResult
from tutor_sim.auditing.result import Audit
from tutor_sim.base.errors import InputError
from tutor_sim.calibration.backtest.result import Backtest
from tutor_sim.calibration.result import Calibration
from tutor_sim.calibration.rule_replay import RuleReplay
from tutor_sim.evaluation.result import Evaluation
from tutor_sim.live.result import LiveResult
from tutor_sim.reports.charts.figure import Figure
from tutor_sim.reports.document import Document
from tutor_sim.reports.results import DOCUMENTS, document_of
from tutor_sim.store.location import DatabaseUrl
from tutor_sim.store.reader import open_run
from tutor_sim.tracers.model_file import Model
lazy from tutor_sim.reports import html

__all__ = ["Figure", "Subject", "charts", "report"]

Subject = (
    str
    | Path
    | DatabaseUrl
    | LiveResult
    | RunResult
    | Evaluation
    | Audit
    | Advice
    | Model
    | Calibration
    | Backtest
    | Power
    | RuleReplay
)
"""What a report can be about: a run database, or a result.

Examples
--------
>>> isinstance(ts.evaluate(log, "bkt", folds=2), ts.Subject)
True
"""

_REPORT = Output("an earlier report", opens_with('<article class="tutor-sim '))


def report(subject: Subject, output: str | Path, *, run: int | None = None) -> None:
    """Write a report as one HTML file, which works offline.

    Parameters
    ----------
    subject
        A run database, a live log, or the result of any function that gives one, such as `run`,
        `evaluate`, `calibrate` or `advise`.
    output
        An .html file. Only an earlier report is ever replaced.
    run
        The run of a database. By default, the latest.

    Examples
    --------
    >>> ts.report(ts.evaluate(log, "bkt", folds=2), "report.html")
    """
    output = as_path(output)
    check_output(output)
    page = html.page(_document(subject, run))
    with _REPORT.replacing(output) as draft:
        draft.write_text(page, "utf-8")


def charts(subject: Subject, *, run: int | None = None) -> dict[str, Figure]:
    """The figures of a report, by name. Each displays in a notebook.

    Parameters
    ----------
    subject, run
        As for `report`.

    Examples
    --------
    >>> "roc" in ts.charts(ts.evaluate(log, "bkt", folds=2))
    True
    """
    return html.figures(_document(subject, run))


def check_output(output: Path) -> None:
    """A slip of the keyboard must not put a report in place of a log or a database."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: a report must be written to an .html file")
    _REPORT.check(output)


def _document(subject: Subject, run: int | None) -> Document:
    if not isinstance(subject, str | Path | DatabaseUrl):
        return document_of(subject)
    with open_run(subject, run) as stored:
        result = (LiveResult if stored.status == "live" else RunResult).load(stored)
    return document_of(result)


def _as_html(result: object) -> str:
    return html.for_notebook(document_of(result))


# Results lie below the reports, and so cannot draw themselves.
for _result in DOCUMENTS:
    _result._repr_html_ = _as_html  # type: ignore[attr-defined]
