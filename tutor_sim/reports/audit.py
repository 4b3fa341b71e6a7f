"""The document of an audit: what to fix first, and then every item, skill and curve."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from tutor_sim.auditing.fixes import STUCK
from tutor_sim.auditing.items import LEAST_STUDENTS, MIS_KEYED, TOO_EASY, TOO_HARD, UNINFORMATIVE, Z
from tutor_sim.auditing.result import Audit
from tutor_sim.auditing.skills import CANNOT_TELL, LEARNING, LITTLE_LEARNING, STUCK_AFTER
from tutor_sim.base.errors import some_of
from tutor_sim.reports import charts
from tutor_sim.reports.charts.figure import Figure
from tutor_sim.reports.document import Block, Cell, Chart, Document, Section, Span, Table, Tone
from tutor_sim.reports.formatting import PERCENT, SCORE_DIGITS, estimate, number
from tutor_sim.stats.intervals import Interval

MOST_FIXES = 10
_SHORT_TABLE = 40
"""In rows. A quiz's items fit on the screen, and a course's do not."""
_FEW_STUDENTS = 50
"""On a typical item. With fewer, the reader is told how little that can show."""
_ADVICE = {
    MIS_KEYED: "check the key, and that the wording allows no other answer.",
    STUCK: "add a worked example, or teach what the skill needs first.",
    LITTLE_LEARNING: "improve the feedback, or cut the practice if most are right from the start.",
    TOO_HARD: "check that it was taught, and that it is clearly put.",
    UNINFORMATIVE: "strong and weak students do alike on it, so rewrite it or drop it.",
    TOO_EASY: "keep it only as a warm-up.",
}
_TONES = {MIS_KEYED: Tone.BAD, LEARNING: Tone.GOOD, CANNOT_TELL: Tone.FAINT}


def audit_document(audit: Audit) -> Document:
    is_short = len(audit.items) <= _SHORT_TABLE
    items = Section("Every item", _items(audit.items))
    answers, students = _count(audit.answers, "answer"), _count(audit.students, "student")
    return Document(
        subject=f"An audit of {answers} by {students}",
        headline=_headline(audit),
        findings=[
            *_item_findings(audit),
            *_quiz_findings(audit),
            *_skill_findings(audit),
            *_tagging_findings(audit),
        ],
        cautions=_cautions(audit),
        sections=[
            Section("Most worth fixing", _fixes(audit)),
            Section("Rival taggings", _taggings(audit)),
            Section("Items at a glance", [Chart("items", lambda: charts.audit.items(audit))]),
            *([items] if is_short else []),
        ],
        details=[
            Section("The other problems", _other_fixes(audit)),
            *_skill_sections(audit),
            *([] if is_short else [items]),
        ],
    )


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _named(kind: str, name: str) -> str:
    """A name is often a bare number."""
    return name if name.casefold().startswith(kind) else f"{kind} {name}"


def _problem(name: str) -> Span:
    return Span(name, _TONES.get(name, Tone.DOUBTFUL))


# The summary.


def _headline(audit: Audit) -> str:
    if audit.fixes.is_empty():
        judged = audit.items["key_evidence"].count() + audit.skills["slope"].count()
        return (
            "Nothing is clearly wrong."
            if judged
            else "There are too few students to judge any item or skill."
        )
    kinds = audit.fixes["kind"].to_list()
    counts = [_count(kinds.count(kind), kind) for kind in ("item", "skill") if kind in kinds]
    kind, name, problem, students = audit.fixes.row(0)
    return (
        f"{' and '.join(counts)} may need fixing. "
        f"Start with {_named(kind, name)} ({problem}), "
        f"which affects {_count(students, 'student')}."
    )


def _item_findings(audit: Audit) -> list[str]:
    judged = audit.items.drop_nulls("key_evidence").sort("key_evidence", descending=True)
    if judged.is_empty():
        return []
    flags = pl.col("flags")
    keys = judged.filter(flags.list.contains(MIS_KEYED))["item"].to_list()
    order = ", the surest first" * (len(keys) > 1)
    counts = [
        f"{count:,} {flag}"
        for flag in (MIS_KEYED, TOO_HARD, UNINFORMATIVE, TOO_EASY)
        if (count := judged.filter(flags.list.contains(flag)).height)
    ]
    findings = [
        f"Likely wrong keys{order}: {some_of(keys)}." if keys else "No key is clearly wrong."
    ]
    doubted = judged.filter(pl.col("key_evidence") > 0, ~flags.list.contains(MIS_KEYED))["item"]
    if len(doubted) and len(audit.items) <= _SHORT_TABLE:
        findings.append(f"Less sure, but also check the key of {some_of(doubted.to_list())}.")
    if counts:
        findings.append(f"Of the {_count(len(judged), 'item')} judged: {', '.join(counts)}.")
    return findings


def _quiz_findings(audit: Audit) -> list[str]:
    """Even a class too small for any flag can show what to go over again."""
    missed = audit.items.filter(pl.col("accuracy") < 1, ~pl.col("flags").list.contains(MIS_KEYED))
    if not audit.is_quiz or missed.is_empty():
        return []
    hardest = missed.sort("accuracy", maintain_order=True)["item", "accuracy"].head(3)
    listed = ", ".join(f"{item} ({accuracy:.0%} right)" for item, accuracy in hardest.rows())
    return [f"To go over with the class, the hardest were {listed}."]


def _skill_findings(audit: Audit) -> list[str]:
    if audit.is_quiz:
        return []
    found, findings = audit.skills["finding"].to_list(), []
    if audit.skills["slope"].count():
        findings.append(
            f"Of {_count(len(found), 'skill')}, students improve on {found.count(LEARNING):,} and "
            f"improve little on {found.count(LITTLE_LEARNING):,}."
            + (
                f" The log cannot tell for {found.count(CANNOT_TELL):,}."
                if CANNOT_TELL in found
                else ""
            )
        )
    worst = (
        audit.skills.sort("stuck", descending=True, maintain_order=True)
        .head(3)
        .filter(pl.col("stuck") > 1)
    )
    if places := [
        f"{_named('skill', row['skill'])} ({row['stuck']:,} of {row['students']:,})"
        for row in worst.to_dicts()
    ]:
        findings.append(
            f"Students most often get stuck, with no three right in a row in {STUCK_AFTER} "
            f"answers, on {', '.join(places)}."
        )
    return findings


def _tagging_findings(audit: Audit) -> list[str]:
    if audit.taggings.is_empty():
        return []
    best, rivals = audit.taggings["tagging"][0], audit.taggings[1:]
    close = rivals.filter(pl.col("low") <= 0)["tagging"].to_list()
    margin = f"but not clearly better than {some_of(close)}" if close else "and clearly so"
    return [
        f"The tagging that predicts best is {best}, {margin}.",
        f"The one audited is {audit.tagging}.",
    ]


def _typical_students(audit: Audit) -> int:
    """On the item of a typical answer."""
    items = audit.items.sort("students")
    return int(items["students"][int(items["answers"].cum_sum().search_sorted(audit.answers // 2))])


def _cautions(audit: Audit) -> list[str]:
    cautions, judged = [], audit.items["key_evidence"].count()
    if audit.items.is_empty():
        cautions.append("The log names no items, so only its skills are audited.")
    elif judged and LEAST_STUDENTS <= (students := _typical_students(audit)) < _FEW_STUDENTS:
        cautions.append(
            f"With about {students} students an item, accuracy is good to "
            f"±{PERCENT * Z / 2 / students**0.5:.0f} points and discrimination to "
            f"±{Z / students**0.5:.1f}. Only gross faults show: a wrong key is often missed, and a "
            "weak item cannot be told from a good one."
        )
    if thin := len(audit.items) - judged:
        cautions.append(
            f"Items with under {LEAST_STUDENTS} students are not judged: "
            f"{thin:,} of {len(audit.items):,}."
        )
    if audit.fixes["problem"].eq(MIS_KEYED).any():
        cautions.append(
            "Read an item before you change its key. A trick question looks the same, and in real "
            "courses up to 1 item in 100 is flagged."
        )
    if audit.is_quiz:
        cautions.append("One quiz cannot show learning. That takes repeated practice.")
    elif not audit.skills["slope"].count():
        cautions.append(
            f"No skill has a learning curve, which takes {LEAST_STUDENTS} students with "
            "two answers each."
        )
    return cautions


# The evidence.


def _fixes(audit: Audit) -> list[Block]:
    if audit.fixes.is_empty():
        return []
    first = audit.fixes.head(MOST_FIXES)
    rows: list[list[Cell]] = []
    for kind, name, problem, students in first.rows():
        row = (audit.items if kind == "item" else audit.skills).row(
            by_predicate=pl.col(kind) == name, named=True
        )
        evidence = _item_evidence(row, audit.items) if kind == "item" else _skill_evidence(row)
        rows.append([_named(kind, name), _problem(problem), students, evidence])
    blocks: list[Block] = [
        Table(["", "problem", "students\naffected", "evidence"], rows, labels=2, remarks=True)
    ]
    if rest := len(audit.fixes) - len(first):
        blocks.append(f"The report's details and the JSON list {rest:,} more.")
    for problem in first["problem"].unique(maintain_order=True):
        blocks.append((Span(f"{problem.capitalize()}: ", Tone.STRONG), Span(_ADVICE[problem])))
    skills = first.filter(kind="skill")["name"].to_list()
    return [*blocks, Chart("curves_to_fix", partial(_curves, audit, skills))]


def _other_fixes(audit: Audit) -> list[Block]:
    rows: list[list[Cell]] = [
        [_named(kind, name), _problem(problem), students]
        for kind, name, problem, students in audit.fixes[MOST_FIXES:].rows()
    ]
    return [Table(["", "problem", "students affected"], rows, labels=2)] if rows else []


def _item_evidence(item: Mapping[str, Any], items: pl.DataFrame) -> str:
    others = items.filter(pl.col("item") != item["item"], skill=item["skill"])
    rights = (others["accuracy"] * others["answers"]).sum()
    beside = f" (others {float(rights) / int(others['answers'].sum()):.0%})" if len(others) else ""
    discrimination = number(item["discrimination"], 2, signed=True)
    return f"{item['accuracy']:.0%} right{beside}, discrimination {discrimination}"


def _skill_evidence(skill: Mapping[str, Any]) -> str:
    slope, stuck = number(skill["slope"], 2, signed=True), skill["stuck"] / skill["students"]
    return f"{skill['accuracy']:.0%} right, slope {slope}, {stuck:.0%} stuck"


def _curves(audit: Audit, skills: list[str]) -> Figure | None:
    """The charts' module is slow to load, so it is not named until a page needs it."""
    return charts.audit.curves(audit, skills)


def _taggings(audit: Audit) -> list[Block]:
    if audit.taggings.is_empty():
        return []
    rows: list[list[Cell]] = [
        [
            name,
            skills,
            tagged,
            loss,
            estimate(Interval(*extra), SCORE_DIGITS, signed=True) if place else "best",
        ]
        for place, (name, skills, tagged, _, loss, *extra) in enumerate(audit.taggings.rows())
    ]
    return [
        f"All are scored on the same {audit.taggings['answers'][0]:,} answers, of held-out "
        "students. A lower log loss is better. Differences are paired, with 95% intervals.",
        Table(["tagging", "skills", "answers\ntagged", "log loss", "above the best"], rows),
    ]


def _items(items: pl.DataFrame) -> list[Block]:
    if items.is_empty():
        return []
    ordered = (
        items.sort(pl.col("flags").list.len() == 0, maintain_order=True)
        if len(items) > _SHORT_TABLE
        else items
    )
    labels = ["item", "skill"] if items["skill"].n_unique() > 1 else ["item"]
    rows = [
        [
            *(item[label] for label in labels),
            item["students"],
            estimate(Interval(item["accuracy"], item["low"], item["high"]).scaled(PERCENT), 0),
            number(item["discrimination"], 2, signed=True),
            Span(
                ", ".join(item["flags"]), Tone.BAD if MIS_KEYED in item["flags"] else Tone.DOUBTFUL
            ),
        ]
        for item in ordered.iter_rows(named=True)
    ]
    headers = [*labels, "students", "% right", "discrimination", "flags"]
    return [
        "Discrimination is the correlation of a right answer with doing well on other items. "
        "Intervals are 90%.",
        Table(headers, rows, len(labels), remarks=True),
    ]


def _skill_sections(audit: Audit) -> list[Section]:
    if audit.is_quiz:
        return []
    rows: list[list[Cell]] = [
        [
            skill["skill"],
            skill["students"],
            number(PERCENT * skill["accuracy"], 0),
            skill["stuck"],
            estimate(Interval(skill["slope"], skill["low"], skill["high"]), 2),
            _problem(skill["finding"]),
        ]
        for skill in audit.skills.iter_rows(named=True)
    ]
    table = Table(["skill", "students", "% right", "stuck", "slope", "finding"], rows, remarks=True)
    about = "The slope is the gain in logits for each unit of log(attempt). Intervals are 90%."
    sections = [Section("Every skill", [about, table])]
    for finding in (LITTLE_LEARNING, LEARNING, CANNOT_TELL):
        skills = audit.skills.filter(finding=finding)["skill"].to_list()
        chart = Chart(f"curves_{finding.replace(' ', '_')}", partial(_curves, audit, skills))
        sections.append(Section(f"Learning curves: {finding}", [chart]))
    return sections
