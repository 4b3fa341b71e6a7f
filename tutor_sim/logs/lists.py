"""A table whose cells list a student's responses, as one with a row for each response."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from tutor_sim.base.errors import InputError
from tutor_sim.data.log import JOINER
from tutor_sim.logs.cells.names import as_text
from tutor_sim.logs.columns import Columns, named_columns
from tutor_sim.logs.formats.table import ReshapedTable, first_true


def unlisted(columns: Columns) -> Columns:
    table = columns.table
    listed = {str(at) for name in columns.layout.lists for at in named_columns(table, name)}

    def read(wanted: Sequence[str]) -> Iterator[pl.DataFrame]:
        lists = sorted(listed)
        for batch in table.batches([int(at) for at in (*wanted, *lists)]):
            batch = batch.with_columns(_split(batch[at]) for at in lists)
            lengths = pl.col(lists).list.len().fill_null(0)
            uneven = batch.select(pl.min_horizontal(lengths) < pl.max_horizontal(lengths))
            if (index := first_true(uneven.to_series())) is not None:
                counts = batch.select(lengths).row(index, named=True).items()
                found = ", ".join(f"{count} {table.header[int(at)]}" for at, count in counts)
                raise InputError(f"{table.name}: row {batch['row'][index]} lists {found}")
            yield batch.explode(lists, empty_as_null=True)

    if not listed:
        return columns
    return replace(columns, table=ReshapedTable.of(table, table.header, read))


def _split(cells: pl.Series) -> pl.Series:
    text = as_text(cells).str.replace_all(JOINER, ",", literal=True)
    return text.str.strip_chars("[],").str.split(",")
