"""The research format with three lines per student: a count, the skills and the answers."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from tutor_sim.base.errors import InputError
from tutor_sim.logs.formats.delimited import TextFile
from tutor_sim.logs.formats.table import InputTable, ReshapedTable, first_true

_PADDING = ",;\t "


def is_three_line(start: str) -> bool:
    count, skills, *_ = [*start.lstrip().split("\n", 2), ""]
    if not re.fullmatch(r"\d{1,9}", count := count.strip(_PADDING)):
        return False
    skills = skills.strip(_PADDING)
    return bool(re.fullmatch(r"[\d,;\t ]+", skills)) or skills.count(",") + 1 == int(count)


def three_line_table(file: TextFile, label: str) -> InputTable:
    def read(_: Sequence[str]) -> Iterator[pl.DataFrame]:
        lines = pl.DataFrame(schema={"row": pl.UInt32, "text": pl.String})
        row = student = 1
        for block in file.blocks():
            more = pl.DataFrame({"text": block.removesuffix("\n").split("\n")})
            more = more.select(pl.col("text").str.strip_chars(_PADDING)).with_row_index("row", row)
            row += len(more)
            lines = pl.concat([lines, more.filter(pl.col("text") != "")])
            whole = len(lines) // 3 * 3
            yield _responses(lines[:whole], file, label, student)
            lines, student = lines[whole:], student + whole // 3
        if len(lines):
            raise InputError(f"{file.path}: ends within the student at line {lines['row'][0]}")

    return ReshapedTable(str(file.path), ["student", "skill", "correct"], read)


def _responses(lines: pl.DataFrame, file: TextFile, label: str, first: int) -> pl.DataFrame:
    counts, skills, answers = (lines.gather_every(3, offset) for offset in range(3))
    cells = pl.col("text").str.replace_all("[;\t]", ",").str.split(",")
    names = [f"{label}{first + index}" for index in range(len(counts))]
    students = pl.DataFrame(
        {
            "row": answers["row"],
            "0": pl.Series(names, dtype=pl.String),
            "1": skills.select(cells).to_series(),
            "2": answers.select(cells).to_series(),
        }
    )
    count = counts["text"].cast(pl.UInt32, strict=False)
    skill_count, answer_count = students["1"].list.len(), students["2"].list.len()
    miscounted = count.ne_missing(skill_count) | count.ne_missing(answer_count)
    if (index := first_true(miscounted)) is not None:
        raise InputError(
            f"{file.path}: line {counts['row'][index]} gives a count of "
            f"{counts['text'][index][:20]}, but {skill_count[index]} skills and "
            f"{answer_count[index]} answers follow"
        )
    return students.explode("1", "2")
