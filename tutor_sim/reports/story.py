"""One student's story in the terminal, under one tutor or under several side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len

from tutor_sim.analysis.story import Story
from tutor_sim.reports.document import Cell, Phrase, Section, Span, Table, Tone
from tutor_sim.reports.formatting import number
from tutor_sim.reports.terminal import show

Event = dict[str, Any]

_HEADERS = ("step", "time", "item", "answer", "chance", "belief", "truth", "why")
_YEAR_2001 = 1e9
"""In seconds since 1970. No simulation lasts so long, and no live tutor is so old."""


def show_story(story: Story) -> None:
    rows: list[list[Cell]] = [
        [step + 1 if "correct" in event else "", _time(event["time"]), *_cells(event)]
        for step, events in _by_step(story).items()
        for event in events
    ]
    title = f"Student {story.student} of {story.population}, with {story.tutor}"
    show(Section(title, [Table(_HEADERS, rows, labels=len(_HEADERS)), _totals(story)]))


def show_side_by_side(stories: Sequence[Story]) -> None:
    """The same student, with the same luck, so every difference is the tutors' doing."""
    columns = [_brief_lines(story) for story in stories]
    rows: list[list[Cell]] = []
    for step in sorted(set().union(*columns)):
        answers = [own.get(step, [""])[-1] for own in columns]
        notes = zip_longest(*(own.get(step, [])[:-1] for own in columns), fillvalue="")
        rows += [["", *lines] for lines in notes]
        if any(answers):
            rows.append([step + 1, *answers])
    headers = ["step", *(f"{story.tutor}\nitem, answer, belief, truth" for story in stories)]
    title = f"Student {stories[0].student} of {stories[0].population}"
    show(Section(title, [Table(headers, rows, labels=len(headers)), *map(_totals, stories)]))


def _by_step(story: Story) -> dict[int, list[Event]]:
    """Each answer, after whatever was decided just before it."""
    steps = defaultdict(list)
    for frame in (story.explanations, story.decisions, story.visits, story.responses):
        for event in frame.to_dicts():
            steps[event["step"]].append(event)
    return dict(sorted(steps.items()))


def _cells(event: Event) -> list[Span]:
    """The item, answer, prediction, belief, truth and reason."""
    if "waited" in event:
        outcome = "helped" if event["seconds"] or event["waited"] is None else "not seen"
        waited = f", {event['waited']:.0f} s in the queue" if event["waited"] else ""
        visit = (event["skill"], outcome, "", "", "", f"sent to the teacher{waited}")
        return [Span(cell, Tone.DOUBTFUL) for cell in visit]
    truth = {None: "–", 0: "unknown", 1: "known"}[event["known"]]
    if "odds" in event:
        why = f"multiplied the odds of knowing by {event['odds']:.2g}"
        explained = (event["skill"], "explained", "", _share(event["belief"]), truth, why)
        return [Span(cell, Tone.STRONG) for cell in explained]
    if "decision" in event:
        cells = (event["skill"], event["decision"], "", _share(event["belief"]), truth)
        tone = Tone.BAD if _is_false_mastery(event) else Tone.STRONG
        return [Span(cell, tone) for cell in (*cells, event["reason"])]
    return [
        Span(event["item"]),
        Span("right", Tone.GOOD) if event["correct"] else Span("wrong", Tone.DOUBTFUL),
        Span(_share(event["p_correct"])),
        Span(_share(event["belief"])),
        Span(truth, Tone.GOOD if event["known"] else Tone.PLAIN),
        Span(event["reason"] or "chosen by the app", Tone.FAINT),
    ]


def _brief_lines(story: Story) -> dict[int, list[Phrase]]:
    """For each step, some notes and then the answer. A reason is noted when it changes."""
    width = max(map(cell_len, story.responses["item"]), default=0)
    latest_reason, space = None, Span(" ")

    def lines(events: list[Event]) -> Iterator[Phrase]:
        nonlocal latest_reason
        for event in events:
            subject, outcome, _, belief, truth, why = _cells(event)
            if "correct" not in event:
                yield subject, space, outcome, space, truth
                yield space, space, why
                continue
            if why != latest_reason:
                latest_reason = why
                yield Span("why: ", Tone.FAINT), why
            padding = Span(" " * (width - cell_len(subject.text) + 1))
            yield subject, padding, outcome, space, belief, space, truth
            return
        yield ""

    return {step: list(lines(events)) for step, events in _by_step(story).items()}


def _totals(story: Story) -> str:
    answers, decisions = story.responses, story.decisions.to_dicts()
    declared = {each["skill"] for each in decisions if each["decision"] in ("mastered", "skipped")}
    falsely = {each["skill"] for each in decisions if _is_false_mastery(each)}
    minutes = number(float(answers["seconds"].sum()) / 60, digits=0)
    # A live student's truth is unknown.
    falsely_declared = f", falsely: {len(falsely):,}" if answers["known"].count() else ""
    return (
        f"{story.tutor}: {len(answers):,} answers in {minutes} minutes; "
        f"declared mastered: {len(declared):,}{falsely_declared}"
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
    return number(value, digits=3)
