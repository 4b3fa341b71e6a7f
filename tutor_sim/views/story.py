"""One student's story, as a terminal table."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from tutor_sim.experiments.story import Story
from tutor_sim.views.terminal import heading, plain, show, table

_HEADERS = ("step", "time", "item", "answer", "truth", "why", "P(right)", "belief")


def show_story(story: Story) -> None:
    show(heading(f"Student {story.student} of {story.population}, with {story.tutor}"))
    show(table(_HEADERS, _rows(story), labels=6))


def _rows(story: Story) -> Iterator[list[object]]:
    events = [*story.decisions.to_dicts(), *story.responses.to_dicts()]
    for event in sorted(events, key=lambda event: event["step"]):
        truth = "known" if event["known"] else "unknown"
        if "decision" in event:
            wrongly = event["decision"] in ("mastered", "skipped") and not event["known"]
            cells = (event["skill"], event["decision"], truth)
            marked = [plain(cell, "bold red" if wrongly else "bold") for cell in cells]
            yield ["", "", *marked, "", "", _share(event["belief"])]
        else:
            answer = plain("right", "green") if event["correct"] else plain("wrong", "red")
            yield [
                *(event["step"], _time(event["time"]), event["item"], answer, truth),
                *(event["reason"], _share(event["p_correct"]), _share(event["belief"])),
            ]


def _time(seconds: float) -> str:
    elapsed = timedelta(seconds=round(seconds))
    return f"{elapsed.days}d {timedelta(seconds=elapsed.seconds)}".removeprefix("0d ")


def _share(value: Any) -> str | None:
    return None if value is None else f"{value:.3f}"
