"""One student's story in the terminal, under one tutor or under several side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any

from rich.text import Text

from tutor_sim.analysis.story import Story
from tutor_sim.reports.terminal import heading, plain, show, table

Event = dict[str, Any]

_HEADERS = ("step", "time", "item", "answer", "chance", "belief", "truth", "why")
_YEAR_2001 = 1e9


def show_story(story: Story) -> None:
    show(heading(f"Student {story.student} of {story.population}, with {story.tutor}"))
    rows = [
        [step + 1 if "correct" in event else "", _time(event["time"]), *_cells(event)]
        for step, events in _by_step(story).items()
        for event in events
    ]
    show(table(_HEADERS, rows, labels=len(_HEADERS)), _totals(story))


def show_side_by_side(stories: Sequence[Story]) -> None:
    """The same student, with the same luck, so every difference is the tutors' doing."""
    show(heading(f"Student {stories[0].student} of {stories[0].population}"))
    columns = [_brief_lines(story) for story in stories]
    rows = []
    for step in sorted(set().union(*columns)):
        answers = [own.get(step, [Text()])[-1] for own in columns]
        notes = zip_longest(*(own.get(step, [])[:-1] for own in columns), fillvalue="")
        rows += [["", *lines] for lines in notes]
        rows += [[step + 1, *answers]] * any(answers)
    headers = ["step", *(f"{story.tutor}\nitem, answer, belief, truth" for story in stories)]
    show(table(headers, rows, labels=len(headers)), *map(_totals, stories))


def _by_step(story: Story) -> dict[int, list[Event]]:
    """Each answer, after whatever was decided just before it."""
    steps = defaultdict(list)
    for frame in (story.explanations, story.decisions, story.visits, story.responses):
        for event in frame.to_dicts():
            steps[event["step"]].append(event)
    return dict(sorted(steps.items()))


def _cells(event: Event) -> list[Text]:
    """The item, answer, prediction, belief, truth and reason."""
    if "waited" in event:
        outcome = "helped" if event["seconds"] or event["waited"] is None else "not seen"
        waited = f", {event['waited']:.0f} s in the queue" if event["waited"] else ""
        visit = (event["skill"], outcome, "", "", "", f"sent to the teacher{waited}")
        return [plain(cell, "yellow") for cell in visit]
    truth = {None: "–", 0: "unknown", 1: "known"}[event["known"]]
    if "odds" in event:
        why = f"multiplied the odds of knowing by {event['odds']:.2g}"
        explained = (event["skill"], "explained", "", _share(event["belief"]), truth, why)
        return [plain(cell, "magenta") for cell in explained]
    if "decision" in event:
        cells = (event["skill"], event["decision"], "", _share(event["belief"]), truth)
        style = "bold red" if _is_false_mastery(event) else "bold"
        return [*(plain(cell, style) for cell in cells), plain(event["reason"], style)]
    return [
        plain(event["item"]),
        plain("right", "green") if event["correct"] else plain("wrong", "red"),
        plain(_share(event["p_correct"])),
        plain(_share(event["belief"])),
        plain(truth, "cyan" if event["known"] else ""),
        plain(event["reason"] or "chosen by the app", "dim"),
    ]


def _brief_lines(story: Story) -> dict[int, list[Text]]:
    """For each step, some notes and then the answer. A reason is noted when it changes."""
    width = max(map(len, story.responses["item"]), default=0)
    latest_reason = None

    def lines(events: list[Event]) -> Iterator[Text]:
        nonlocal latest_reason
        for event in events:
            subject, outcome, _, belief, truth, why = _cells(event)
            if "correct" not in event:
                yield Text(" ").join([subject, outcome, truth])
                yield Text.assemble("  ", why)
                continue
            if why != latest_reason:
                latest_reason = why
                yield Text.assemble(("why: ", "dim"), why)
            subject.align("left", max(width, subject.cell_len))
            yield Text(" ").join([subject, outcome, belief, truth])
            return
        yield Text()

    return {step: list(lines(events)) for step, events in _by_step(story).items()}


def _totals(story: Story) -> str:
    answers, decisions = story.responses, story.decisions.to_dicts()
    declared = {each["skill"] for each in decisions if each["decision"] in ("mastered", "skipped")}
    falsely = {each["skill"] for each in decisions if _is_false_mastery(each)}
    return (
        f"{story.tutor}: {len(answers):,} answers in {answers['seconds'].sum() / 60:,.0f} minutes; "
        f"declared mastered: {len(declared):,}"
        + f", falsely: {len(falsely):,}"
        * bool(answers["known"].count())
    )


def _is_false_mastery(decision: Event) -> bool:
    return decision["decision"] in ("mastered", "skipped") and decision["known"] == 0


def _time(seconds: float) -> str:
    """A simulation's clock starts at 0, and a live tutor's in 1970."""
    if _YEAR_2001 < seconds < 100 * _YEAR_2001:
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}"
    days, minutes = divmod(int(seconds // 60), 24 * 60)
    return f"{days}d {minutes // 60}:{minutes % 60:02}".removeprefix("0d ")


def _share(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"
