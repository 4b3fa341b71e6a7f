"""JSON records as a table. A nested field is a column with a dotted name, as `result.success`."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl

from tutor_sim.base.errors import InputError
from tutor_sim.data.log import JOINER
from tutor_sim.logs.formats.delimited import TextFile
from tutor_sim.logs.formats.table import InputTable

LONGEST_ARRAY = 2**28
"""In characters. An array is loaded whole, unlike JSON Lines."""
_ARRAY = r'\s*(\[\s*\{|\{\s*("more"\s*:\s*(null|"[^"]*")\s*,\s*)?"statements"\s*:\s*\[)'
"""Bare, or as an xAPI store returns it."""


def is_json(start: str) -> bool:
    return bool(re.match(_ARRAY, start) or re.match(r'\s*(.*\n)?\s*\{\s*"[^"]*"\s*:', start))


def json_table(file: TextFile, start: str) -> InputTable:
    whole = [_array(file)] if re.match(_ARRAY, start) else None
    header = next(iter(whole or _lines(file))).columns

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for frame in whole or _lines(file):
            absent = pl.Series([None] * len(frame), dtype=pl.String)
            yield pl.DataFrame(
                {each: frame.get_column(header[int(each)], default=absent) for each in columns}
            )

    return InputTable(str(file.path), [key.strip() for key in header], read)


def flattened(frame: pl.LazyFrame) -> pl.LazyFrame:
    def leaves(column: pl.Expr, name: str, kind: Any) -> Iterator[tuple[str, pl.Expr]]:
        if isinstance(kind, pl.Struct):
            for at, field in enumerate(kind.fields):
                yield from leaves(column.struct[at], f"{name}.{field.name}", field.dtype)
        else:
            yield name, column

    schema = frame.collect_schema()
    if pl.Struct not in schema.dtypes():
        return frame
    found = (leaves(pl.nth(at), *column) for at, column in enumerate(schema.items()))
    columns = dict(leaf for each in found for leaf in each)
    return frame.select(column.alias(name) for name, column in columns.items())


def cell_text(cell: object) -> str | None:
    if isinstance(cell, list | tuple | set | np.ndarray):
        return JOINER.join(map(str, cell))
    return None if cell is None else str(cell)


def _fields(record: Any, prefix: str = "") -> dict[str, str | None]:
    fields: dict[str, str | None] = {}
    for key, cell in record.items():
        name = prefix + key
        fields |= _fields(cell, f"{name}.") if isinstance(cell, dict) else {name: cell_text(cell)}
    return fields


def _array(file: TextFile) -> pl.DataFrame:
    if len(text := file.opening(LONGEST_ARRAY + 1)) > LONGEST_ARRAY:
        raise InputError(
            f"{file.path}: is over a JSON array's limit of {LONGEST_ARRAY:,} characters. "
            "Save JSON Lines, an object on each line"
        )
    try:
        data = json.loads(text)
        records = data["statements"] if isinstance(data, dict) else data
        return pl.DataFrame(list(map(_fields, records)), infer_schema_length=None)
    except (ValueError, AttributeError, RecursionError) as error:
        raise InputError(f"{file.path}: is not a whole JSON array of objects ({error})") from None


def _lines(file: TextFile) -> Iterator[pl.DataFrame]:
    line = 1
    for block in file.blocks():
        try:
            yield flattened(
                pl.read_ndjson(block.encode(), infer_schema_length=None).lazy()
            ).collect()
        except pl.exceptions.PolarsError:
            yield pl.DataFrame(_rows(block, file, line), infer_schema_length=None)
        line += block.count("\n")


def _rows(block: str, file: TextFile, first: int) -> list[dict[str, str | None]]:
    """Slower than polars, but takes values of mixed types, and can name a bad line."""
    rows = []
    for number, line in enumerate(block.split("\n"), first):
        try:
            if line.strip():
                rows.append(_fields(json.loads(line)))
        except ValueError, AttributeError, RecursionError:
            raise InputError(f"{file.path}: line {number} is not a whole JSON object") from None
    return rows
