"""Names that differ only in letter case or spacing. Such skills are one, and such ids may be."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from tutor_sim.base.errors import some_of, warn
from tutor_sim.data.curriculum import skill_key
from tutor_sim.data.log import JOINER
from tutor_sim.logs.cells.names import enumerated, labels, lookalikes, split_skills
from tutor_sim.logs.rows import Rows


def warn_of_lookalikes(rows: Rows, role: str) -> None:
    if alike := lookalikes(labels(rows[role])):
        listed = some_of([" and ".join(map(repr, names)) for names in alike])
        warn(
            f"{rows.source}: these {role}s differ only in letter case or spacing: {listed}. "
            f"Each is taken for a different {role}. If they are the same, give them one spelling"
        )


def unify_skills(rows: Rows, preferred: Sequence[str]) -> None:
    """Give each skill one spelling: a preferred one, or else the commonest."""
    names = {name for cell in labels(rows["skill"]) for name in split_skills(cell)} | {*preferred}
    if len(set(map(skill_key, names))) == len(names):
        return
    uses: Counter[str] = Counter()
    for cell, count in rows["skill"].drop_nulls().value_counts().rows():
        uses.update(dict.fromkeys(split_skills(cell), count))
    best: dict[str, str] = {}
    for name in (*preferred, *sorted(uses, key=lambda name: (-uses[name], name))):
        best.setdefault(skill_key(name), name)

    def respelt(cell: str) -> str:
        return JOINER.join(best[skill_key(name)] for name in split_skills(cell) if name in uses)

    def respell(cells: pl.Series) -> pl.Series:
        return cells.replace({cell: respelt(cell) for cell in cells.drop_nulls()})

    rows["skill"] = enumerated(rows["skill"], respell)
    changed = [f"{name!r} as {respelt(name)!r}" for name in sorted(uses) if respelt(name) != name]
    rows.notes.append(f"Skills read in another letter case or spacing: {some_of(changed)}")
