"""The rows that a layout says are not responses."""

import polars as pl

from tutor_sim.logs.cells.names import folded, joined_text
from tutor_sim.logs.columns import Columns, named_columns
from tutor_sim.logs.repeats import response_ids
from tutor_sim.logs.rows import Rows


class Omitter:
    def __init__(self, columns: Columns, rows: Rows) -> None:
        self._columns, self._rows = columns, rows
        self._cancelled: list[tuple[pl.Series, str]] = []

    def kept(self, batch: pl.DataFrame) -> pl.DataFrame:
        for rule in self._columns.layout.leave_out:
            if (cells := self._cells(batch, rule.column)) is None:
                continue
            values = folded(pl.Series(rule.values or rule.unless)).str.escape_regex()
            pattern = "|".join(values.str.replace_all(r"\*", ".*", literal=True))
            unwanted = folded(cells).fill_null("").str.contains(f"^({pattern})$") ^ bool(
                rule.unless
            )
            if (ids := self._cells(batch.filter(unwanted), rule.cancels)) is not None:
                self._cancelled.append((response_ids(ids), rule.reason))
            self._rows.left_out[rule.reason] += int(unwanted.sum())
            batch = batch.filter(~unwanted)
        return batch

    def cancel(self) -> None:
        """Once all rows are in, leave out those that others have cancelled."""
        for ids, reason in self._cancelled if "response" in self._rows else ():
            cancelled = self._rows["response"].is_in(ids.implode())
            self._rows.leave_out(cancelled.fill_null(False), reason)

    def _cells(self, batch: pl.DataFrame, name: str) -> pl.Series | None:
        parts = [batch[str(at)] for at in named_columns(self._columns.table, name)]
        return joined_text(parts, " / ") if parts else None
