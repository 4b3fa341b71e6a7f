"""Which function builds the document of each kind of result."""

from collections.abc import Callable
from typing import Any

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
from tutor_sim.reports.advice import advice_document
from tutor_sim.reports.audit import audit_document
from tutor_sim.reports.backtest import backtest_document
from tutor_sim.reports.calibration import calibration_document
from tutor_sim.reports.document import Document
from tutor_sim.reports.evaluation import evaluation_document
from tutor_sim.reports.live import live_document
from tutor_sim.reports.models import model_document
from tutor_sim.reports.power import power_document
from tutor_sim.reports.rule_replay import rule_replay_document
from tutor_sim.reports.runs import run_document
from tutor_sim.tracers.model_file import Model

DOCUMENTS: dict[type, Callable[[Any], Document]] = {
    RunResult: run_document,
    Evaluation: evaluation_document,
    Audit: audit_document,
    Model: model_document,
    Calibration: calibration_document,
    Advice: advice_document,
    Backtest: backtest_document,
    LiveResult: live_document,
    Power: power_document,
    RuleReplay: rule_replay_document,
}
"""A result that is listed here has an HTML report, and displays as it in a notebook."""


def document_of(result: object) -> Document:
    if type(result) not in DOCUMENTS:
        raise InputError(f"there is no report of a {type(result).__name__}")
    return DOCUMENTS[type(result)](result)
