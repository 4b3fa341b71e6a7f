"""Opening a file or a frame as a table. A file's content tells its format, whatever its name."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import polars as pl
import polars.selectors as cs
lazy import fastexcel

from tutor_sim.base.errors import InputError, argument, naming_file, some_of, unknown
from tutor_sim.logs.formats.delimited import TextFile, delimited_table
from tutor_sim.logs.formats.records import cell_text, flattened, is_json, json_table
from tutor_sim.logs.formats.table import (
    MOST_BYTES,
    MOST_COLUMNS,
    TOP_ROWS,
    InputTable,
    Recogniser,
    find_header,
    positions,
)
from tutor_sim.logs.formats.three_line import is_three_line, three_line_table

BATCH_ROWS = 1_000_000
MOST_WORKBOOK_BYTES, MOST_SHEET_CELLS = 2**31, 100_000_000
PARQUET_MAGIC, _XLSX_MAGIC, _XLS_MAGIC = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_OPENING_CHARACTERS = 2**18
"""Enough of a text file to show its format and its header."""
_SECONDS = cs.duration().dt.total_seconds(fractional=True)


def open_table(
    path: Path, recognise: Recogniser, encoding: str, sheet: str | None = None, label: str = ""
) -> InputTable:
    """`label` starts the ids of students whom the file does not name."""
    with naming_file(path):
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(f"{path}: is over the limit of {MOST_BYTES >> 30} GiB")
        if not path.is_file():
            raise InputError(f"{path}: is a folder or a pipe, not a file")
        with path.open("rb") as file:
            magic = file.read(4)
    if magic == PARQUET_MAGIC:
        with _damaged(path, "Parquet"):
            table = _lazy_table(str(path), pl.scan_parquet(path.resolve(), glob=False))
    elif magic in (_XLSX_MAGIC, _XLS_MAGIC):
        table = _workbook_table(path, size, recognise, sheet)
    else:
        table = _text_table(TextFile(path, encoding), recognise, label)
    if not any(table.header):
        raise InputError(f"{path}: has no header in its first {TOP_ROWS} rows")
    if len(table.header) > MOST_COLUMNS:
        raise InputError(f"{path}: has more than the limit of {MOST_COLUMNS:,} columns")
    return table


class PandasFrame(Protocol):
    """Enough to tell a pandas frame by, without importing pandas."""

    @property
    def iloc(self) -> Any: ...


def frame_table(frame: Any, name: str) -> InputTable:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _lazy_table(name, frame.lazy())
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise InputError(
            f"a log is a path, or a polars or pandas frame, not {type(frame).__name__}"
        )
    if any(frame.index.names) or frame.index.dtype.kind != "i":
        frame = frame.reset_index([0] if frame.index.nlevels == 1 else None, allow_duplicates=True)
        frame = frame.loc[:, ~frame.columns.duplicated()]

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for start in range(0, len(frame), BATCH_ROWS):
            rows = frame.iloc[start : start + BATCH_ROWS]
            yield pl.DataFrame({name: _from_pandas(rows.iloc[:, int(name)]) for name in columns})

    return InputTable(name, [str(column).strip() for column in frame.columns], read)


def _from_pandas(column: Any) -> pl.Series:
    """Polars' own conversion needs pyarrow, and refuses a column of mixed types."""
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("datetime64[us]"))
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if (values := column.to_numpy()).dtype.kind in "biuf":
        return pl.Series(values, nan_to_null=True)
    cells = column.to_numpy(object, na_value=None)
    return pl.Series(
        [cell if type(cell) is str else cell_text(cell) for cell in cells], dtype=pl.String
    )


@contextmanager
def _damaged(name: object, kind: str, *errors: type[Exception]) -> Iterator[None]:
    faults: tuple[Any, ...] = (pl.exceptions.PolarsError, pl.exceptions.PanicException, *errors)
    try:
        yield
    except faults as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{name}: cannot be read as {kind} ({reason})") from None


def _lazy_table(name: str, frame: pl.LazyFrame) -> InputTable:
    frame = flattened(frame)
    header = frame.collect_schema().names()

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        chosen = frame.select(pl.nth(int(column)).alias(column) for column in columns)
        with _damaged(name, "a table", OSError):
            for batch in chosen.collect_batches(chunk_size=BATCH_ROWS):
                yield batch.with_columns(cs.binary().cast(pl.String), _SECONDS)

    return InputTable(name, [column.strip() for column in header], read)


def _text_table(file: TextFile, recognise: Recogniser, label: str) -> InputTable:
    if is_json(start := file.opening(_OPENING_CHARACTERS)):  # An array may be one long line.
        return json_table(file, start)
    start = next(file.blocks(_OPENING_CHARACTERS), "")
    if not start.strip():
        raise InputError(f"{file.path}: is empty")
    if "\0" in start[:4]:  # UTF-16 passes for UTF-8, with a zero beside each letter.
        raise file.undecodable()
    if is_three_line(start):
        return three_line_table(file, label)
    return delimited_table(file, start, recognise)


def _workbook_table(path: Path, size: int, recognise: Recogniser, sheet: str | None) -> InputTable:
    with _damaged(
        path,
        "an Excel workbook, the only kind of zip file that is read",
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
    ):
        if _is_too_large(path, size):
            limits = f"{MOST_WORKBOOK_BYTES >> 30} GiB unpacked and {MOST_SHEET_CELLS:,} cells"
            raise InputError(f"{path}: is over a workbook's limits of {limits}. Save it as CSV")
        book = fastexcel.read_excel(path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(f"{path}: {unknown('sheet', sheet, book.sheet_names)}")
        tables = {}
        for name in book.sheet_names if sheet is None else [sheet]:
            cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if cells.width and (sheet or cells.visible == "visible"):
                tables[name] = _sheet_table(f"{path}, sheet {name}", cells.to_polars(), recognise)
    if not tables:
        raise InputError(f"{path}: is empty")
    merits = {name: (recognise(each.header), len(each.header) > 1) for name, each in tables.items()}
    best = [name for name in tables if merits[name] == max(merits.values())]
    if len(best) > 1:
        raise InputError(
            f"{path}: several sheets could be meant: {some_of(best)}. Choose a log's with "
            f"{argument('sheet', 'NAME')}, or save the sheet as a file of its own"
        )
    return tables[best[0]]


def _is_too_large(path: Path, size: int) -> bool:
    """A sheet is loaded whole, with every empty cell up to its last one."""
    if not zipfile.is_zipfile(path):
        return size > MOST_WORKBOOK_BYTES
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', part.read(4096))
            if corner:
                digits = [letter - ord("A") + 1 for letter in reversed(corner[1])]
                columns = sum(digit * 26**place for place, digit in enumerate(digits))
                if columns * int(corner[2]) > MOST_SHEET_CELLS:
                    return True
        return sum(member.file_size for member in archive.infolist()) > MOST_WORKBOOK_BYTES


def _sheet_table(name: str, cells: pl.DataFrame, recognise: Recogniser) -> InputTable:
    cells.columns = positions(cells.width)
    top = [[(cell or "").strip() for cell in row] for row in cells.head(TOP_ROWS).rows()]
    row = find_header(top, recognise)

    def read(columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        # A time of day or a duration is stored as a moment of the workbook's day zero.
        yield cells[row + 1 :].select(pl.col(columns).str.strip_prefix("1899-12-31 "))

    return InputTable(name, top[row], read, row + 2)
