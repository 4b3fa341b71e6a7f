import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tutor_sim._utils import draws

MASK, STRIDE = 2**64 - 1, 0x9E3779B97F4A7C15
KEYS = draws.name_keys([str(number) for number in range(50_000)], 1)


def mix(bits):
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & MASK
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & MASK
    return bits ^ bits >> 31


def test_the_mixer_is_splitmix64():
    assert mix(STRIDE) == draws._mix(np.array([STRIDE], np.uint64))[0] == 0xE220A8397B1DCDAF


@given(st.text(), st.integers(0, 2**31), st.integers(0, 2**31))
def test_a_draw_is_the_same_in_unbounded_integers(name, key, counter):
    bits = int(draws._hash_text("7"))
    for letter in name:
        bits = mix(bits + STRIDE + ord(letter) & MASK)
    bits = mix(
        mix(bits ^ int(draws._hash_text("answer"))) + ((key << 32) + counter) * STRIDE & MASK
    )
    drawn = draws.uniform_once(draws.name_keys([name], 7), "answer", key, counter)
    assert drawn.item() == ((bits >> 12) + 0.5) / 2**52


def test_stored_runs_can_be_repeated_because_draws_never_change():
    assert draws.uniform_once(KEYS[:2], "answer", 3, 4).tolist() == [
        0.4984450760707876,
        0.14593517540671497,
    ]


def test_neighbouring_addresses_are_uniform_and_unrelated():
    addresses = [("answer", 0, 0), ("answer", 0, 1), ("answer", 1, 0), ("learn", 0, 0)]
    columns = [draws.uniform_once(KEYS, *address) for address in addresses]
    columns.append(np.roll(columns[0], 1))
    assert min(stats.kstest(column, "uniform").pvalue for column in columns) > 0.001
    assert np.corrcoef(columns) == pytest.approx(np.eye(5), abs=0.016)


@given(st.integers(1, 3000), st.integers(0, 5))
def test_a_shuffle_has_each_entry_once(size, lap):
    same = np.zeros(size, np.int64)
    entries, _ = draws.shuffled(KEYS, "pool", same, same, np.arange(size) + lap * size, same + size)
    assert sorted(entries) == list(range(size))


@pytest.mark.parametrize("size", [3, 8, 50])
def test_a_shuffle_favours_no_entry(size):
    who = np.arange(len(KEYS))
    entries, _ = draws.shuffled(KEYS, "pool", who, who * 0, who * 0 + 1, who * 0 + size)
    assert stats.chisquare(np.bincount(entries)).pvalue > 0.001


def test_a_table_has_the_draws_of_its_columns():
    table = draws.uniform_table(KEYS, "prior", 3)
    assert np.array_equal(table[:, 2], draws.uniform_once(KEYS, "prior", 2))
