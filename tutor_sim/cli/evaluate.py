import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from tutor_sim.cli.app import MODELS, app
from tutor_sim.cli.log_options import LogReader, Logs, reads_logs
from tutor_sim.cli.options import Assignments, Json, Scheduler, WorkerCount
from tutor_sim.cli.report_option import ReportFile
lazy from tutor_sim.api import models, reports
lazy from tutor_sim.base.settings import parse_assignments
lazy from tutor_sim.logs.export import PREDICTIONS
lazy from tutor_sim.logs.reader import check_options, lone_database
lazy from tutor_sim.reports.evaluation import evaluation_document
lazy from tutor_sim.reports.terminal import progress_bar, say, show_document, show_json


class Breakdown(StrEnum):
    SKILL = "skill"
    ITEM = "item"
    WEEK = "week"
    ATTEMPT = "attempt"
    GROUP = "group"
    PREDICTION = "prediction"


class SeveralModels(TyperCommand):
    """Reads `--model a b` as `--model a --model b`. The list ends at an option or a log."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt_out: list[str] = []
        for word in args:
            if spelt_out[-2:-1] == ["--model"] and _names_model(word):
                spelt_out.append("--model")
            spelt_out += word.split("=", 1) if word.startswith("--model=") else [word]
        return super().parse_args(ctx, spelt_out)


def _names_model(word: str) -> bool:
    if word.startswith("-"):
        return False
    if word.lower().endswith(".json") or re.match(r"\S+\s+[\w.]+=", word):
        return True
    return bool(re.fullmatch(r"[\w-]+|[\w.]+:\w+", word)) and not Path(word).is_file()


@app.command(rich_help_panel=MODELS, cls=SeveralModels)
@reads_logs
def evaluate(
    logs: Logs,
    reader: LogReader,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KIND_OR_FILE...",
            help='One or more, such as bkt "bkt forgets=true" model.json. By default, a standard '
            "set; for a run database, each tutor's own tracer.",
        ),
    ] = None,
    test: Annotated[
        Path | None, typer.Option(metavar="LOG", help="Score on the students of this log.")
    ] = None,
    folds: Annotated[
        int | None, typer.Option(metavar="K", help="Score on folds of students: by default, 5.")
    ] = None,
    monte_carlo: Annotated[
        int | None, typer.Option(metavar="N", help="Score on random 90:10 splits of students.")
    ] = None,
    future: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE",
            help="Fit on the past, and score this last share of the log, such as 0.2. The default "
            "for one learner.",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives other splits.")] = 0,
    assignments: Assignments = None,
    by: Annotated[
        list[Breakdown] | None, typer.Option(help="Break the scores down. May be repeated.")
    ] = None,
    predictions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a row per response and model.")
    ] = None,
    report: ReportFile = None,
    workers: WorkerCount = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> None:
    """Score models on held-out students or on the future, or replay a run to its own tracers."""
    files = [Path(each) for each in model or () if "=" not in each]
    reader.protect(predictions, PREDICTIONS, *logs, test, *files)
    settings = parse_assignments(assignments or [])
    source: dict[str, Any]
    if is_replay := lone_database(logs) and not (model or reader.items or test):
        check_options(logs, reader.options)
        source = {
            "log": logs[0],
            "run": reader.run,
            "population": reader.population,
            "tutor": reader.tutor,
        }
    else:
        source = {"log": reader.read(logs, beside=test)}
    held_out = None if test is None else reader.read(test, beside=logs)
    with progress_bar("Evaluating", 1_000_000) as advance:
        evaluation = models.evaluate(
            **source,
            models=model or (),
            test=held_out,
            folds=folds,
            monte_carlo=monte_carlo,
            future=future,
            seed=seed,
            settings=settings,
            workers=workers,
            scheduler=scheduler,
            progress=lambda share: advance(round(share * 1_000_000)),
        )
    if json:
        show_json(evaluation.to_dict(by_item=Breakdown.ITEM in (by or ())))
    else:
        show_document(evaluation_document(evaluation, by or ()))
        if not (model or is_replay):
            say("\nboosted usually predicts best, but is slow to fit. Try it with --model boosted")
    # Last, so that a file that cannot be written does not cost the scores.
    if predictions:
        evaluation.write_predictions(predictions)
        say(f"Wrote {predictions}")
    if report:
        reports.report(evaluation, report)
        say(f"Wrote {report}")
