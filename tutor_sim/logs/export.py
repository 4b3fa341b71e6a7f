"""Writing a log, or a table of a run, as CSV or Parquet."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl
import polars.selectors as cs

from tutor_sim._utils.files import Output, as_path
from tutor_sim.base.errors import InputError, argument, unknown
from tutor_sim.data.arm import Arm
from tutor_sim.data.log import categorical, skill_cells
from tutor_sim.logs.cells.names import map_names
from tutor_sim.logs.formats.delimited import FORMULA
from tutor_sim.logs.formats.files import PARQUET_MAGIC
from tutor_sim.logs.runs import LIVE_ORDER
from tutor_sim.store.reader import StoredRun

RUN_TABLES = ("responses", "decisions", "outcomes", "tests", "sessions", "visits", "explanations")
_ORDER = ("step", "number", "session", "test")
_LOG_COLUMNS = ["student", "item", "skill", "correct"]
_OPTIONAL_COLUMNS = {"time", "seconds", "group", "phase", "condition"}
_RUN_COLUMNS = ["run", "population", "tutor", "student"]
_PREDICTION_COLUMNS = ["student", "item", "correct", "model", "p_correct"]
_LONGEST_HEADER = 1000


def table_output(name: str, recognises: Callable[[list[str]], bool]) -> Output:
    """A kind of CSV or Parquet file, which is known by its columns."""

    def test(path: Path) -> bool:
        with path.open("rb") as file:
            header = file.readline(_LONGEST_HEADER)
        if not header.startswith(PARQUET_MAGIC):
            return recognises(header.decode(errors="replace").strip().split(","))
        with suppress(pl.exceptions.PolarsError):
            return recognises(pl.scan_parquet(path, glob=False).collect_schema().names())
        return False

    return Output(name, test)


def _is_export(columns: list[str]) -> bool:
    is_log = columns[:4] == _LOG_COLUMNS and set(columns[4:]) <= _OPTIONAL_COLUMNS
    return is_log or columns[:4] == _RUN_COLUMNS


EXPORT = table_output("an earlier export", _is_export)
PREDICTIONS = table_output("a file of predictions", lambda columns: columns == _PREDICTION_COLUMNS)


def check_export(table: str, output: Path) -> None:
    if table not in RUN_TABLES:
        raise InputError(f"{argument('table')}: {unknown('table', table, RUN_TABLES)}")
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{output}: name a file that ends in .csv or .parquet")


def protect_inputs(output: Path, inputs: Iterable[object]) -> None:
    paths = [as_path(each) for each in inputs if isinstance(each, str | Path)]
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise InputError(f"{output}: is also an input. Name another file to write")


def run_frame(run: StoredRun, arms: Sequence[Arm], table: str) -> pl.DataFrame:
    """Students are named as in the run's log, so that no two arms' are taken for one."""
    if table == "responses":
        run.require_responses(arms)
    frames = []
    for arm in arms:
        rows = run.table(f"named_{table}", arm=arm.number).drop("arm")
        rows = rows.sort("student", cs.by_name(_ORDER, require_all=False))
        prefix = f"{arm.name}/" if len(arms) > 1 and run.status != "live" else ""
        if run.status == "live":
            if table == "responses":
                rows = rows.hstack(run.table(table, "version", arm=arm.number))
            ids = run.table("students", "student", "name", arm=arm.number)
            named = rows.join(ids, on="student", maintain_order="left")
            if len(named) < len(rows):
                raise run.damaged(f"a row of {table} is of a student who is not in students")
            rows = named.with_columns(student="name").drop("name")
        rows = rows.with_columns(student=prefix + pl.col("student").cast(pl.String))
        if table == "responses":
            # In a log, `skill` is all of the item's skills.
            codes = run.table("responses", "item", arm=arm.number)["item"]
            skills = pl.Series(skill_cells(run.of(arm).curriculum)).gather(codes)
            rows = rows.with_columns(chosen_for="skill", skill=skills)
            if run.status == "live":
                rows = rows.sort(*LIVE_ORDER, maintain_order=True)
        frames.append(rows.with_columns(cs.string().cast(pl.Categorical)))
    if table not in ("outcomes", "tests"):
        run.warn_if_partial(arms)
    return pl.concat(frames)


def write_frame(frame: pl.DataFrame, path: Path, kind: Output) -> None:
    """Names must be categorical, which keeps a large frame small until each batch is written."""
    with kind.replacing(path) as draft, draft.open("wb") as file:
        try:
            if path.suffix.lower() == ".parquet":
                frame.lazy().with_columns(cs.categorical().cast(pl.String)).sink_parquet(file)
            else:
                names = frame.select(cs.categorical())
                frame.with_columns(map_names(column, _guarded) for column in names).write_csv(file)
        except pl.exceptions.ComputeError as error:  # As which polars reports a full disk.
            raise OSError(str(error).partition("\n")[0]) from error


def _guarded(names: pl.Series) -> pl.Series:
    """A spreadsheet would run `=1+1`. The reader takes the apostrophe off again."""
    return names.str.replace(f"^({FORMULA})", "'$1").cast(categorical())
