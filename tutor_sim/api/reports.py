"""HTML reports, and the same in a notebook. The drawing libraries load on first use."""

from pathlib import Path
from typing import TYPE_CHECKING

from tutor_sim._utils.files import Output, as_path, opens_with
from tutor_sim.analysis.result import RunResult
from tutor_sim.base.errors import InputError
from tutor_sim.calibration.result import Calibration
from tutor_sim.evaluation.result import Evaluation
from tutor_sim.store.reader import open_run

if TYPE_CHECKING:
    from tutor_sim.reports.charts.figure import Figure
    from tutor_sim.reports.report import Report

__all__ = ["charts", "report"]

Subject = str | Path | RunResult | Evaluation | Calibration

_REPORT = Output("an earlier report", opens_with('<article class="tutor-sim '))


def report(subject: Subject, output: str | Path, *, run: int | None = None) -> None:
    """Write one offline HTML file about a run database, or about a result.

    A result is that of `run`, `evaluate` or `calibrate`.
    """
    output = as_path(output)
    check_output(output)
    page = _report(subject, run).page()
    with _REPORT.replacing(output) as draft:
        draft.write_text(page, "utf-8")


def charts(subject: Subject, *, run: int | None = None) -> dict[str, "Figure"]:
    """The figures of a report, by name. Each displays in a notebook."""
    return _report(subject, run).figures


def check_output(output: Path) -> None:
    """A slip of the keyboard must not put a report in place of a log or a database."""
    if output.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output}: a report must be written to an .html file")
    _REPORT.check(output)


def _report(subject: Subject, run: int | None = None) -> "Report":
    from tutor_sim.reports.report_calibration import calibration_report
    from tutor_sim.reports.report_models import evaluation_report
    from tutor_sim.reports.report_runs import run_report

    if isinstance(subject, Evaluation):
        return evaluation_report(subject)
    if isinstance(subject, RunResult):
        return run_report(subject)
    if isinstance(subject, Calibration):
        return calibration_report(subject)
    if not isinstance(subject, str | Path):
        raise InputError(f"there is no report of a {type(subject).__name__}")
    with open_run(subject, run) as stored:
        return run_report(RunResult.load(stored), stored)


def _as_html(result: Subject) -> str:
    return _report(result).for_notebook()


# Results lie below the views, and so cannot draw themselves.
for _result in (RunResult, Evaluation, Calibration):
    _result._repr_html_ = _as_html  # type: ignore[union-attr]
