"""The short cuts for names that were met before give what reading every cell would."""

import numpy as np
import polars as pl
import pytest

import tutor_sim as ts
from tutor_sim.logs.cells import names


@pytest.mark.parametrize("slots", [2, 64, 2**20])
def test_a_coder_gives_each_cell_as_text_however_crowded_its_table(slots, monkeypatch):
    monkeypatch.setattr(names, "_MOST_SLOTS", slots)
    random, coder = np.random.default_rng(slots), names.Coder()
    pool = pl.Series(
        [None, "", " ", *(f"{pad}a long name {n}" for n in range(300) for pad in ("", "\u00a0"))]
    )
    batches = [pool.gather(random.integers(len(pool), size=size)) for size in (0, 5, 900, 40, 3000)]
    coded = pl.concat([coder(batch) for batch in batches])
    assert coded.cast(pl.String).to_list() == names.as_text(pl.concat(batches)).to_list()


def test_a_name_that_comes_only_late_is_still_mapped(monkeypatch):
    monkeypatch.setattr(names, "_CODES_AT_ONCE", 2)
    cells = pl.Series(["c", None, "c", "c", "c", "a"], dtype=pl.Enum(["a", "b", "c"]))
    upper = names.map_names(cells, lambda each: each.str.to_uppercase())
    assert upper.to_list() == ["C", None, "C", "C", "C", "A"]


def test_padding_and_missing_words_may_start_in_any_block(tmp_path, monkeypatch):
    monkeypatch.setattr("tutor_sim.logs.formats.delimited.BLOCK", 40)
    rows = [*(f"ada,add,1,{n}.5" for n in range(9)), " ada ,add , 0, 7.5 ", "ada,add,1,NA"]
    (path := tmp_path / "log.csv").write_text("\n".join(["student,skill,correct,seconds", *rows]))
    log = ts.read_log(path)
    assert (log.roster.names, log.curriculum.skills) == (["ada"], ("add",))
    assert np.array_equal(log.seconds, [*np.arange(9) + 0.5, 7.5, np.nan], equal_nan=True)
