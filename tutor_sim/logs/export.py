"""Writing a log, or a table of a run, as CSV or Parquet."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
import polars.selectors as cs

from tutor_sim.core.errors import InputError, unknown
from tutor_sim.core.files import replacing
from tutor_sim.core.log import categorical, skill_cells
from tutor_sim.logs.delimited import FORMULA
from tutor_sim.logs.names import by_name
from tutor_sim.store.reader import StoredArm, StoredRun

RUN_TABLES = ("responses", "decisions", "outcomes", "tests", "sessions", "visits", "explanations")
_ORDER = ("step", "number", "session", "test")


def check_export(table: str, output: Path) -> None:
    if table not in RUN_TABLES:
        raise InputError(f"--table: {unknown('table', table, RUN_TABLES)}")
    if output.suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"{output}: name a file that ends in .csv or .parquet")


def protect_inputs(output: Path, inputs: Iterable[object]) -> None:
    paths = [Path(each).expanduser() for each in inputs if isinstance(each, str | Path)]
    if output.exists() and any(path.exists() and output.samefile(path) for path in paths):
        raise InputError(f"{output}: is also an input. Name another file to write")


def run_frame(run: StoredRun, arms: Sequence[StoredArm], table: str) -> pl.DataFrame:
    """Students are named as in the run's log, so that no two arms' are taken for one."""
    frames = []
    for arm in arms:
        rows = run.table(f"named_{table}", arm=arm.arm).drop("arm")
        rows = rows.sort("student", cs.by_name(_ORDER, require_all=False))
        prefix = f"{arm.name}/" if len(arms) > 1 else ""
        if run.status == "live":
            ids = run.table("students", "name", arm=arm.arm)["name"]
            rows = rows.with_columns(student=ids.gather(rows["student"]))
        rows = rows.with_columns(student=prefix + pl.col("student").cast(pl.String))
        if table == "responses":
            # In a log, `skill` is all of the item's skills.
            codes = run.table("responses", "item", arm=arm.arm)["item"]
            skills = pl.Series(skill_cells(run.curriculum)).gather(codes)
            rows = rows.with_columns(chosen_for="skill", skill=skills)
        frames.append(rows.with_columns(cs.string().cast(pl.Categorical)))
    frame = pl.concat(frames)
    if frame.is_empty() and table == "responses":
        raise InputError(f"{run} holds no responses. A run keeps them with --record all")
    return frame


def write_frame(frame: pl.DataFrame, output: Path) -> None:
    """Names must be categorical, which keeps a large frame small until each batch is written."""
    with replacing(output) as draft, draft.open("wb") as file:
        if output.suffix.lower() == ".parquet":
            frame.lazy().with_columns(cs.categorical().cast(pl.String)).sink_parquet(file)
        else:
            names = frame.select(cs.categorical())
            frame.with_columns(by_name(column, _guarded) for column in names).write_csv(file)


def _guarded(names: pl.Series) -> pl.Series:
    """A spreadsheet would run `=1+1`. The reader takes the apostrophe off again."""
    return names.str.replace(f"^({FORMULA})", "'$1").cast(categorical())
