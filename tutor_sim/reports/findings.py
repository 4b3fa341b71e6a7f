"""What a run found, in the words that the terminal and the report share."""

from tutor_sim.analysis.result import RunResult
from tutor_sim.analysis.verdict import NOT_CLEAR, listed


def verdict(result: RunResult) -> tuple[str, list[str]]:
    """The headline, and a sentence for each tutor that was judged."""
    if not (confirmation := result.confirmation):
        return result.headline, list(result.conclusions["sentence"])
    criteria, baseline = result.criteria, confirmation.verdicts["baseline"][0]
    again = "and fresh students confirm it" if result.confirmed else "but it lost on fresh students"
    return f"The sweep's winner is {result.winner}, {again}.", [
        f"It takes the fewest {criteria.effort} of those whose {criteria.outcome} is within the "
        "margin of the best.",
        f"On fresh students, against {baseline}, {confirmation.conclusions['sentence'][0]}",
    ]


def remedies(result: RunResult) -> list[str]:
    if NOT_CLEAR not in (result.confirmation or result).verdicts["verdict"]:
        return []
    remedy = "A longer log" if result.resampled else "A run with more --students"
    return [f"Where a verdict is not clear, an interval spans a margin. {remedy} would narrow it."]


def flips(result: RunResult, most: int) -> list[str]:
    if result.robustness["population"].n_unique() == 1:
        return ["With one population, nothing shows whether the ranking holds for other students."]
    sentences = [
        f"The ranking flips: {tutor} beats {other} on {listed(ahead)}, "
        f"and loses on {listed(behind)}."
        for tutor, other, ahead, behind in result.flips.rows()
    ]
    return first(sentences, most) or ["No two tutors clearly change places between populations."]


def harms(result: RunResult) -> list[str]:
    """After a sweep, those of the tutors that were tried on fresh students."""
    return (result.confirmation or result).harm_warnings


def no_harm(result: RunResult) -> str:
    if result.harm.is_empty():
        return "These students do not differ by subgroup, learning rate or starting score."
    return "No group stands out, by subgroup, learning rate or starting score."


def first(sentences: list[str], most: int) -> list[str]:
    more = len(sentences) - most
    return sentences if more <= 1 else [*sentences[:most], f"There are {more:,} more of these."]
