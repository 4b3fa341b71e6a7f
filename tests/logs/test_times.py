from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

import tutor_sim as ts
from tutor_sim.base.errors import InputError
from tutor_sim.logs.formats import delimited

MOMENTS = [datetime(2024, 2, 1, 9, 5, tzinfo=UTC), datetime(2024, 3, 13, 14, 30, tzinfo=UTC)]
SECONDS = [moment.timestamp() for moment in MOMENTS]


def with_column(name, *cells):
    return f"student\tskill\tcorrect\t{name}\n" + "".join(f"s\tx\t1\t{cell}\n" for cell in cells)


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%d.%m.%y %H:%M:%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y, %I:%M%p",
        "%d %b %Y %H:%M",
        "%d-%b-%y %H:%M",
        "%B %d, %Y %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
    ],
)
def test_spellings_of_dates(read, spelling):
    cells = [moment.strftime(spelling) for moment in reversed(MOMENTS)]
    assert read(with_column("time", *cells)).time.tolist() == SECONDS


def test_offsets_and_mixed_precision(read):
    india = MOMENTS[0].astimezone(timezone(timedelta(hours=5.5))).isoformat()
    log = read(with_column("time", india, "2024-03-13 14:30:00.5", "2024-03-14"))
    assert log.time.tolist() == [SECONDS[0], SECONDS[1] + 0.5, SECONDS[1] + 9.5 * 3600]


@pytest.mark.parametrize(
    "write",
    [int, lambda s: int(s) * 1000, lambda s: int(s) * 10**9, lambda s: round(s / 86400 + 25569, 8)],
)
def test_times_as_numbers(read, write):
    assert read(with_column("time", *map(write, SECONDS))).time.tolist() == SECONDS


def test_date_and_time_in_two_columns(read):
    log = read(with_column("Date\tTime", "13/03/2024\t14:30", "01/02/2024\t9:05"))
    assert log.time.tolist() == SECONDS


def test_dates_without_separators(read):
    assert np.diff(read(with_column("date", 20240301, 20240228)).time) == 2 * 86400


def test_day_or_month_first_is_asked_only_when_it_matters(read, refusal, save):
    text = with_column("time", "01/02/2024", "02/01/2024")
    assert "row 2" in refusal(text)
    assert "dates='day-first'" in refusal(text)
    assert np.diff(read(text, dates="day-first").time) == 30 * 86400
    assert "row 4" in refusal(text + "s\tx\t1\t13/01/2024\n", dates="month-first")

    one_day = with_column("time", "2/1/1996 0:00", "2/1/1996 0:02")
    assert np.diff(read(one_day).time) == 120
    with pytest.raises(InputError, match="dates='day-first'"):
        ts.read_log([save(one_day), save(with_column("time", "1996-01-15"), "other.csv")])


def test_a_late_row_settles_how_earlier_ones_are_read(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 5)
    log = read(with_column("time\tseconds", "02/01/2024\t1.250", "02/13/2024\t2,5"))
    assert (np.diff(log.time), log.seconds.tolist()) == (12 * 86400, [1250, 2.5])


@pytest.mark.parametrize(
    "cells", [(0, 0, 0), (3, 1, 2), (501, 502, 503), ("2024-01-01",) * 3, ("", "", "")]
)
def test_a_constant_or_a_count_is_not_a_time(read, cells):
    assert read(with_column("time", *cells)).time is None


def test_a_row_with_no_time_keeps_its_place(read):
    log = read(with_column("time\titem", "900\ta", "\tb", "100\tc"))
    assert log.to_frame()["item", "time"].rows() == [("c", 100), ("a", 900), ("b", 900)]


def test_durations_headed_time_do_not_scramble_the_log(read, refusal):
    spent = np.random.default_rng(0).integers(5, 90, 60)
    text = "student,skill,time,correct\n"
    text += "".join(f"{row // 20},x,{each},1\n" for row, each in enumerate(spent))
    assert "columns={'seconds': 'time'}" in refusal(text)
    log = read(text, columns={"seconds": "time"})
    assert (log.time, log.seconds.tolist()) == (None, spent.tolist())


def test_durations(read, refusal):
    assert read(with_column("duration_ms", 1500, 20)).seconds.tolist() == [1.5, 0.02]
    assert read(with_column("duration", "1:05", "1:00:05")).seconds.tolist() == [65, 3605]
    assert np.isnan(read(with_column("seconds", 4, "NA", -1, ".")).seconds[1:]).all()
    assert "row 3: seconds 'soon'" in refusal(with_column("seconds", 4, "soon"))
    assert "decimal comma or a thousands" in refusal(with_column("seconds", 4, "1,250"))
    assert read(with_column("seconds", "1,250").replace("\t", ";")).seconds == 1.25
