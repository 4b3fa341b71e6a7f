"""Text with commas, tabs or semicolons, read in blocks so that its size does not matter."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import polars as pl

from tutor_sim.base.errors import InputError, argument, naming_file
from tutor_sim.logs.formats.table import (
    MOST_BYTES,
    TOP_ROWS,
    InputTable,
    Recogniser,
    find_header,
    first_true,
    positions,
)

BLOCK = 2**23
"""The characters that are parsed at a time."""
_PIECE = 2**16
"""Those that are decoded at a time, and so stay in the processor's cache."""
LONGEST_LINE = 2**24
FORMULA = r"'*[=+\-@]"
"""How a cell starts if it needs an apostrophe to stay text in a spreadsheet."""
_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class TextFile:
    path: Path
    encoding: str

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        with naming_file(self.path), self.path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == _GZIP_MAGIC else file
            try:
                yield io.TextIOWrapper(stream, self.encoding)
            except UnicodeError:
                raise self.undecodable() from None
            except LookupError:
                raise InputError(
                    f"{argument('encoding')}: unknown encoding {self.encoding!r}"
                ) from None
            except (EOFError, zlib.error) as error:
                raise InputError(f"{self.path}: damaged gzip file ({error})") from None

    def undecodable(self) -> InputError:
        return InputError(
            f"{self.path}: not {self.encoding} text. Save it as UTF-8, or name its encoding, "
            f"as in {argument('encoding', 'cp1252')} or {argument('encoding', 'utf-16')}"
        )

    def opening(self, size: int) -> str:
        with self._open() as file:
            return file.read(size).removeprefix("\ufeff")

    def blocks(self, size: int | None = None) -> Iterator[str]:
        """Whole lines, which do not end inside a quoted cell."""
        with self._open() as file:
            total, size = 0, size or BLOCK
            pieces = iter(partial(file.read, min(size, _PIECE)), "")
            while lines := list(islice(pieces, max(size // _PIECE, 1))):
                lines.append(file.readline(LONGEST_LINE))
                if len(lines[-1]) == LONGEST_LINE:
                    raise InputError(
                        f"{self.path}: a line is over the limit of {LONGEST_LINE:,} characters"
                    )
                quotes = sum(line.count('"') for line in lines if '"' in line)
                # A stray quotation mark is never closed, so the search has an end.
                room = csv.field_size_limit()
                while quotes % 2 and room > 0 and (line := file.readline(LONGEST_LINE)):
                    lines.append(line)
                    quotes, room = quotes + line.count('"'), room - len(line)
                block = "".join(lines)
                yield block if total else block.removeprefix("\ufeff")
                if (total := total + len(block)) > MOST_BYTES:
                    raise InputError(f"{self.path}: is over the limit of {MOST_BYTES >> 30} GiB")


def delimited_table(file: TextFile, start: str, recognise: Recogniser) -> InputTable:
    """The separator is the one that gives the best header in `start`, the file's first lines."""
    lines = start.split("\n", TOP_ROWS)[:TOP_ROWS]
    candidates = []
    for separator in ",\t;":
        top = [_split(line, separator) for line in lines]
        line = find_header(top, recognise)
        candidates.append((recognise(top[line]), len(top[line]), separator, line))
    *_, separator, line = max(candidates, key=lambda candidate: candidate[:2])
    # Read again from that line on, because a quoted name may hold a line break.
    records = csv.reader(
        islice(io.StringIO(start), line, None), delimiter=separator, skipinitialspace=True
    )
    try:
        header = [_unguarded(cell.strip()) for cell in next(records)]
    except csv.Error as error:
        raise InputError(f"{file.path}: row {line + 1}: {error}") from None
    # DataShop and KDD Cup files quote nothing, so their quotation marks are text.
    verbatim = separator == "\t" and "Anon Student Id" in lines[line].split("\t")
    body = _Body(file, separator, len(header), line + records.line_num, line + 2, verbatim)
    return InputTable(str(file.path), header, body.read, line + 2, decimal_comma=separator == ";")


def _split(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        return [cell.strip() for cell in cells]
    return []


def _unguarded(cell: str) -> str:
    return re.sub(f"^'({FORMULA})", r"\1", cell)


@dataclass(frozen=True)
class _Body:
    """The rows below the header."""

    file: TextFile
    separator: str
    width: int
    lines_above: int
    first_row: int
    verbatim: bool

    def read(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        row, skip = self.first_row, self.lines_above
        beyond = [str(self.width), str(self.width + 1)]
        for block in self.file.blocks():
            if skip:
                *above, block = (block + "\n" * (not block.endswith("\n"))).split("\n", skip)
                skip -= len(above)
            batch = self._parse(block, [*columns, *beyond], row)
            spare = [name for name in beyond if batch[name].count()]
            spilled = pl.any_horizontal(False, pl.col(spare).str.strip_chars() != "")
            if (index := first_true(batch.select(spilled).to_series())) is not None:
                raise InputError(
                    f"{self.file.path}: row {row + index} has more cells than the header's "
                    f"{self.width}. Put quotation marks around a cell that holds {self.separator!r}"
                )
            batch = batch.drop(beyond)
            if "'" in block:
                batch = batch.select(pl.all().str.replace(f"^'({FORMULA})", "$1"))
            yield batch
            row += len(batch)

    def _parse(self, block: str, columns: list[str], row: int) -> pl.DataFrame:
        if '"' not in block:
            return self._scan(block, columns, None)
        if not self.verbatim and self._quotes_are_regular(block):
            return self._scan(block, columns, '"')
        if self.separator != "\t":
            return self._scan(self._requoted(block, row), columns, '"')
        # Every tab separates. A spreadsheet that saved a verbatim file quoted only where it had to.
        text = '(?:[^"]|"")*'
        inside = f'{text}(?:,|""){text}' if self.verbatim else text
        cell = pl.all()
        unquoted = cell.str.extract(f'^ *"({inside})" *$').str.replace_all('""', '"')
        return self._scan(block, columns, None).select(unquoted.fill_null(cell))

    def _quotes_are_regular(self, block: str) -> bool:
        """Polars misreads any others. Tabs with line breaks are rows between two stray marks."""
        banned = ("\t", "\n") if self.separator == "\t" else ("",)
        quoted = "|".join(f'"(?:[^"{character}]|"")*"' for character in banned)
        cell = f'(?:{quoted}|[^"{self.separator}\n]*)'
        return bool(pl.Series([block]).str.contains(f"^{cell}(?:[{self.separator}\n]{cell})*$")[0])

    def _requoted(self, block: str, row: int) -> str:
        """Python's reader copes with padding, and with a mark inside a cell, as in `5" nail`."""
        source = io.StringIO(re.sub(f'" +(?=[{self.separator}\n])', '"', block))
        regular = io.StringIO()
        writer = csv.writer(regular, delimiter=self.separator, lineterminator="\n")
        reader = csv.reader(source, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                writer.writerow(cells)
                row += 1
        except csv.Error as error:
            raise InputError(
                f"{self.file.path}: row {row}: a quotation mark opens a cell and does not close "
                f"it ({error})"
            ) from None
        return regular.getvalue()

    def _scan(self, block: str, columns: list[str], quote: str | None) -> pl.DataFrame:
        # Two columns past the header's show a row that has too many cells.
        header = self.separator.join(positions(self.width + 2))
        return (
            pl.scan_csv(
                f"{header}\n{block}".encode(),
                separator=self.separator,
                quote_char=quote,
                infer_schema=False,
                truncate_ragged_lines=True,
            )
            .select(columns)
            .collect(engine="in-memory")
        )
