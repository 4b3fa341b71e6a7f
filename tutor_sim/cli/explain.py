from pathlib import Path
from typing import Annotated

import typer

from tutor_sim.cli.app import MODELS, app
from tutor_sim.cli.options import Json
lazy from tutor_sim.api.explanations import evaluate_explanations, load_explainer
lazy from tutor_sim.reports.explanations import show_classification, show_problems, show_scores
lazy from tutor_sim.reports.terminal import progress_bar, show_json

explain = typer.Typer(no_args_is_help=True, help="Read students' written explanations.")
app.add_typer(explain, name="explain", rich_help_panel=MODELS)

Domain = Annotated[str, typer.Argument(help="A TOML file, or circuits or pumpkin.")]
Problems = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="More problems: problem, question, class, reference."),
]
Threshold = Annotated[float, typer.Option(help="The similarity at which facts match.")]
Encoding = Annotated[str, typer.Option(help="Of the problems and answers files.")]
ANSWERS = "Labelled answers to train on: problem, student, text, classes, label."


@explain.command()
def classify(
    domain: Domain,
    text: Annotated[str, typer.Argument(help="What the student wrote.")],
    problem: Annotated[str, typer.Option(metavar="ID", help="As `explain problems` lists them.")],
    problems: Problems = None,
    answers: Annotated[Path | None, typer.Option(metavar="FILE", help=ANSWERS)] = None,
    classifier: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="By default bn-shared, or combined given 300 answers."),
    ] = None,
    threshold: Threshold = 0.7,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Show the classes and misconceptions in an explanation, and why."""
    found = load_explainer(
        domain,
        problems=problems,
        answers=answers,
        classifier=classifier,
        threshold=threshold,
        encoding=encoding,
    ).classify(problem, text)
    if json:
        show_json(found.to_dict())
    else:
        show_classification(found)


@explain.command()
def evaluate(
    domain: Domain,
    answers: Annotated[Path, typer.Option(metavar="FILE", help=ANSWERS)],
    problems: Problems = None,
    test: Annotated[Path | None, typer.Option(metavar="FILE", help="Answers to score on.")] = None,
    folds: Annotated[int | None, typer.Option(help="If there is no --test. 5 by default.")] = None,
    by: Annotated[
        str, typer.Option(metavar="student|problem", help="What folds and intervals keep whole.")
    ] = "student",
    classifier: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="May be repeated. All by default.")
    ] = None,
    threshold: Threshold = 0.7,
    encoding: Encoding = "utf-8",
    json: Json = False,
) -> None:
    """Score the classifiers on held-out answers."""
    with progress_bar("Evaluating"):
        scores = evaluate_explanations(
            domain,
            answers=answers,
            problems=problems,
            test=test,
            folds=folds,
            by=by,
            classifiers=classifier or (),
            threshold=threshold,
            encoding=encoding,
        )
    if json:
        show_json(scores.to_dict())
    else:
        show_scores(scores)


@explain.command("problems")
def list_problems(domain: Domain, problems: Problems = None, encoding: Encoding = "utf-8") -> None:
    """List a domain's problems, and the facts that each class is read as."""
    show_problems(load_explainer(domain, problems=problems, encoding=encoding).problems.values())
