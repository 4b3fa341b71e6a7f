"""Fitted models and their scores, as terminal tables."""

from tutor_sim.evaluation.evaluate import Evaluation
from tutor_sim.tracers.model import Model
from tutor_sim.views.terminal import heading, show, table


def show_model(model: Model) -> None:
    if len(parameters := model.parameters):
        show(table(parameters.columns, parameters.rows()))
    show(f"\nLog-likelihood {model.log_likelihood:,.1f} on {model.responses:,} responses")


def show_evaluation(evaluation: Evaluation) -> None:
    scores = evaluation.scores.drop("mse")
    show(heading(f"{evaluation.responses:,} responses: {evaluation.method}"))
    show(table([name.replace("_", "\n") for name in scores.columns], scores.rows()))
