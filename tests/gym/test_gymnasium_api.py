"""The native vector environment against Gymnasium's own, which steps single ones in turn."""

import subprocess
import sys

import numpy as np
import pytest

import tutor_sim as ts

gymnasium = pytest.importorskip("gymnasium")

from tutor_sim.gym import TutorVectorEnv  # noqa: E402

BKT = {"kind": "bkt", "prior": 0.2, "learn": 0.2, "guess": 0.2, "slip": 0.1}
SCENARIO = {
    "curriculum": {"skills": 2, "items_per_skill": 20},
    "classes": {
        "size": 3,
        "timetables": [{"sessions": 1, "minutes": 2}, {"sessions": 2, "minutes": 1}],
    },
    "populations": {"all": {"kind": "irt", "absence": 0.5, "dropout": 0.05}},
    "tutors": {"bkt": {"tracer": BKT}},
}
SEATS = 4
needs_masks = pytest.mark.skipif(
    gymnasium.__version__.startswith("1.0."), reason="Gymnasium's own have masks from 1.1"
)


def make_vec(mode=None, **options):
    return gymnasium.make_vec("TutorSim-v0", SEATS, mode, scenario=SCENARIO, **options)


def play(envs, steps, seed=0):
    """Steps × seats × (the observation, the reward, and whether the episode ended)."""
    actions = np.random.default_rng(seed).integers(3, size=(steps, SEATS))
    return np.array([np.column_stack(envs.step(each)[:3]) for each in actions])


def test_it_works_without_the_names_that_gymnasium_1_0_lacks():
    code = f"""
import gymnasium
for module in gymnasium.vector, gymnasium.vector.vector_env:
    vars(module).pop("AutoresetMode", None)
from tutor_sim.gym import TutorVectorEnv
envs = TutorVectorEnv({SCENARIO}, 2)
envs.reset(seed=0)
print(envs.step([0, 1])[0].shape)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "(2, 7)\n"


@pytest.mark.filterwarnings("error")
def test_no_render_mode_may_be_asked_for():
    single = gymnasium.make("TutorSim-v0", scenario=SCENARIO, render_mode=None)
    for env in (single, make_vec(render_mode=None), make_vec("sync", render_mode=None)):
        assert env.render_mode is None
        assert env.reset(seed=0)[0] in env.observation_space
    assert make_vec().metadata == make_vec("sync").metadata
    with pytest.raises(TypeError, match="render_mode must be None, not 'rgb_array'"):
        make_vec(render_mode="rgb_array")


def test_a_list_of_seeds_gives_each_seat_the_episodes_of_a_single_environment():
    ours, theirs = make_vec(), make_vec("sync")
    for seeds in ([7, 0, 7, 2**70], [None, 3, None, 7], None):
        assert np.array_equal(ours.reset(seed=seeds)[0], theirs.reset(seed=seeds)[0])
        played = play(ours, 120)
        assert played == pytest.approx(play(theirs, 120))
        # So many that every seat has been carried from one intake to the next.
        assert played[..., -1].sum(axis=0).min() > 16


@needs_masks
def test_masked_resets_are_those_of_gymnasiums_own_vector_environment():
    ours, theirs, random = make_vec(), make_vec("sync"), np.random.default_rng(0)
    for envs in (ours, theirs):
        envs.reset(seed=[1, 2, 3, 4])
    ended_and_masked = set()
    for turn in range(40):
        played = play(ours, 3, turn)
        assert played == pytest.approx(play(theirs, 3, turn))
        mask = random.permutation(SEATS) <= turn % SEATS
        seeds = [turn, None, turn + 100, None] if turn % 3 else None
        seen = [each.reset(seed=seeds, options={"reset_mask": mask})[0] for each in (ours, theirs)]
        assert np.array_equal(*seen)
        ended_and_masked |= set(zip(played[-1, :, -1], mask, strict=True))
    assert len(ended_and_masked) == 4


def test_a_mask_with_one_seed_deals_its_students_to_the_masked_seats_alone():
    envs, pair, mask = make_vec(), TutorVectorEnv(SCENARIO, 2), np.array([False, True] * 2)
    undisturbed = make_vec()
    for each in (envs, undisturbed):
        each.reset(seed=[1, 2, 3, 4])
        play(each, 5)
    envs.reset(seed=9, options={"reset_mask": mask})
    pair.reset(seed=9)
    for _ in range(40):
        rewards = envs.step([0] * SEATS)[1]
        assert rewards[mask] == pytest.approx(pair.step([0, 0])[1])
        assert rewards[~mask] == pytest.approx(undisturbed.step([0] * SEATS)[1][~mask])


@needs_masks
def test_a_wrapper_still_sees_the_mask():
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(make_vec())
    envs.reset(seed=0)
    envs.step(np.zeros(SEATS, int))
    envs.reset(options={"reset_mask": np.array([True, False, False, True])})
    assert envs.episode_lengths.tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("seed", [[1, 2], [1, 2, 3, -4], [1, 2, 3, 0.5], "1234", 1.5])
def test_bad_seeds_are_refused(seed):
    with pytest.raises(ts.InputError, match=r"seed must be .* each of the 4 seats"):
        make_vec().reset(seed=seed)


@pytest.mark.parametrize("mask", [[True], [0, 1, 2, 3], [False] * SEATS])
def test_bad_masks_are_refused(mask):
    envs = make_vec()
    envs.reset()
    with pytest.raises(ts.InputError, match="reset_mask must have a boolean for each of the 4"):
        envs.reset(options={"reset_mask": np.array(mask)})


def test_the_first_reset_must_be_of_every_seat():
    with pytest.raises(gymnasium.error.ResetNeeded, match="every seat"):
        make_vec().reset(options={"reset_mask": np.array([True, False, True, True])})


def test_a_population_that_never_attends_is_refused():
    envs = TutorVectorEnv(ts.load_scenario(SCENARIO, {"populations.all.absence": 1}), 2)
    with pytest.raises(ts.InputError, match="hardly any"):
        envs.reset(seed=[0, 1])
