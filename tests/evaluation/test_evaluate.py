import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import tutor_sim as ts
from tutor_sim.evaluation.assess import Split, assess
from tutor_sim.evaluation.scores import SCORES
from tutor_sim.evaluation.splits import k_folds, random_splits
from tutor_sim.evaluation.totals import Totals
from tutor_sim.tracers.bkt.tracer import Bkt

GOOD = Bkt(prior=0.4, learn=0.05, guess=0.3, slip=0.15)
POOR = Bkt(prior=0.2, learn=0.3, guess=0.2, slip=0.1)


def answers(students=40, seed=0, prefix="s"):
    """Students differ widely, so that their responses are far from independent."""
    random = np.random.default_rng(seed)
    student = np.arange(students).repeat(12)
    skill = np.tile(["a", "b"], students * 6)
    return pl.DataFrame(
        {
            "student": [f"{prefix}{each}" for each in student],
            "group": np.where(student % 2, "odd", "even"),
            "skill": skill,
            "item": skill + random.choice(["1", "2"], len(skill)),
            "correct": (random.random(len(skill)) < random.beta(2, 1.5, students)[student]) * 1,
        }
    )


@pytest.fixture
def log(cli):
    answers().write_csv("log.csv")
    return "log.csv"


def test_splits_are_by_student():
    log = ts.read_log(answers(43))
    folds = np.array(k_folds(log, 5, seed=0))
    assert (folds.sum(axis=0) == 1).all()
    assert set(folds.sum(axis=1)) == {8, 9}
    assert not np.array_equal(folds, k_folds(log, 5, seed=1))
    assert {split.sum() for split in random_splits(log, 20, seed=0)} == {4}


def test_held_out_answers_do_not_reach_the_fit():
    rows = answers()
    flipped = rows.with_columns(correct=pl.col("correct") ^ (pl.col("student") == "s7").cast(int))
    before, after = (ts.evaluate(each, "bernoulli").predictions for each in (rows, flipped))
    changed = set(before.filter(before["p_correct"] != after["p_correct"])["student"])
    assert "s7" not in changed
    assert len(changed) == 32


def test_every_table_agrees_with_the_predictions():
    test = answers(30, seed=1, prefix="t")
    result = ts.evaluate(answers(), "bkt", test=test)
    rows = result.predictions.with_columns(test["skill"], test["group"]).with_columns(
        squared=(pl.col("p_correct") - pl.col("correct")) ** 2,
        attempt=pl.int_range(1, pl.len() + 1).over("student", "skill"),
        bin=(pl.col("p_correct") * 10).floor() / 10,
    )
    assert result.scores["auc"][0] == pytest.approx(
        roc_auc_score(rows["correct"], rows["p_correct"])
    )
    for by in ("skill", "attempt", "group"):
        expected = rows.group_by(by).agg(pl.mean("squared")).sort(by)["squared"]
        assert getattr(result, f"by_{by}")["mse"].to_list() == pytest.approx(expected.to_list())
    bins = rows.group_by("bin").agg(pl.mean("p_correct", "correct"), pl.len()).sort("bin")
    assert result.calibration["observed"].to_list() == pytest.approx(bins["correct"].to_list())
    gap = ((bins["p_correct"] - bins["correct"]).abs() * bins["len"]).sum() / len(rows)
    assert result.scores["calibration_error"][0] == pytest.approx(gap)

    sequences = rows.partition_by("student", "skill")
    mixed = [each for each in sequences if each["correct"].n_unique() == 2]
    found = result.per_sequence.row(0, named=True)
    assert (found["sequences"], found["sequences_without_auc"]) == (60, 60 - len(mixed))
    assert found["auc"] == pytest.approx(
        np.mean([roc_auc_score(*each["correct", "p_correct"]) for each in mixed])
    )
    assert found["rmse"] == pytest.approx(
        np.mean([each["squared"].mean() ** 0.5 for each in sequences])
    )


@pytest.mark.parametrize(
    "plan", [lambda log: k_folds(log, 2, 0), lambda log: random_splits(log, 4, 0)]
)
def test_paired_intervals_hold_the_truth_about_95_times_in_100(plan):
    everyone = ts.read_log(answers(10_000))
    whole = Split(everyone, np.ones(10_000, bool), everyone)
    good, poor = (assess(model, whole).scores for model in (GOOD, POOR))
    truth, held = np.array([good[name] - poor[name] for name in SCORES]), []
    for sample in range(100):
        log = everyone.select(np.arange(10_000) // 100 == sample)
        first, second = Totals(log), Totals(log)
        for held_out in plan(log):
            split = Split(log, held_out)
            for totals, model in ((first, GOOD), (second, POOR)):
                totals.add(
                    held_out,
                    assess(
                        ts.Model.model_construct(tracer=model, curriculum=log.curriculum), split
                    ),
                )
        low, high = first.estimates(second).select("low", "high").to_numpy().T
        held.append((low <= truth) & (truth <= high))
    assert np.mean(held, axis=0).min() >= 0.87
    assert 0.91 < np.mean(held) < 0.985


def test_a_model_is_no_different_from_itself():
    comparisons = ts.evaluate(answers(), ["bkt", "bkt"], monte_carlo=3).comparisons
    assert comparisons["metric"].to_list() == list(SCORES)
    assert not comparisons.select("difference", "low", "high").to_numpy().any()


def test_a_splits_work_can_be_sent_to_another_process():
    log = ts.read_log(answers())
    work, *arguments = pickle.loads(
        pickle.dumps((assess, Bkt(), Split(log, k_folds(log, 2, 0)[0])))
    )
    returned = pickle.loads(pickle.dumps(work(*arguments)))
    assert returned.scores["auc"] == ts.evaluate(log, "bkt", folds=2).splits["auc"][0]


def test_the_json_gives_means_over_folds(cli, log):
    result = cli("evaluate", log, "--model", "bkt", "--folds", 3, "--json").json
    (model,) = result["models"]
    assert result["responses"] == 480
    for name in SCORES:
        folds = [split[name] for split in model["splits"]]
        assert model[name] == pytest.approx(np.mean(folds))
        assert model["spread"][name]["sd"] == pytest.approx(np.std(folds, ddof=1))
        assert model["spread"][name]["low"] < model[name] < model["spread"][name]["high"]


@pytest.mark.parametrize(
    "words",
    [
        ["log.csv", "--model", "average", "bkt forgets=true", "bernoulli"],
        ["--model", "average", "bkt forgets=true", "bernoulli", "log.csv"],
        ["--model", "average", "--model", "bkt forgets=true", "bernoulli", "--seed", 1, "log.csv"],
        ["log.csv", "--model=average", "bkt forgets=true", "bernoulli"],
    ],
)
def test_model_takes_several_values(words, cli, log):
    models = cli("evaluate", *words, "--json").json["models"]
    assert [each["model"] for each in models] == ["average", "bkt forgets=true", "bernoulli"]


def test_no_model_gives_a_leaderboard(cli, log):
    lines = cli("evaluate", log, "--folds", 2).out.split("\n\n")[1].splitlines()[3:]
    ranked = {line.split()[0]: float(line.split()[1]) for line in lines}
    assert {"bernoulli", "bkt", "elo"} <= ranked.keys()
    assert list(ranked.values()) == sorted(ranked.values(), reverse=True)


def test_models_that_use_time_join_the_leaderboard_when_the_log_has_it():
    untimed = answers()
    timed = untimed.with_columns(time=pl.int_range(pl.len()) * 3600)
    assert "memory-bkt" not in ts.evaluate(untimed, folds=2).scores["model"]
    assert "memory-bkt" in ts.evaluate(timed, folds=2).scores["model"]


def test_predictions_are_a_row_per_response_and_model_and_stay_text(cli):
    rows = answers().with_columns(pl.col("student").replace({"s0": "=1+1", "s1": "007"}))
    rows.write_csv("log.csv")
    assert (
        cli("evaluate", "log.csv", "--model", "bkt", "average", "--predictions", "p.csv").code == 0
    )
    written = pl.read_csv("p.csv", infer_schema=False)
    assert written.columns == ["student", "item", "correct", "model", "p_correct"]
    expected = rows.select(pl.col("student").replace("=1+1", "'=1+1"), "item", "correct").cast(
        pl.String
    )
    for own in written.partition_by("model"):
        assert sorted(own[:, :3].rows()) == sorted(expected.rows())
    assert len(written) == 2 * len(rows)


def test_random_splits_give_each_held_out_response_one_prediction():
    result = ts.evaluate(answers(), "always-correct", monte_carlo=10)
    assert result.responses == len(result.predictions) < 480
    assert set(result.predictions["p_correct"]) == {1}


def test_unseen_rows_are_counted_and_get_pooled_predictions(cli, log):
    Path("test.csv").write_text("student,skill,item,correct\nx,a,a1,1\nx,a,new,0\nx,c,c1,1\n")
    cli("fit", log, "-o", "model.json")
    options = ["--model", "bkt", "model.json", "--test", "test.csv", "--predictions", "p.csv"]
    for model in cli("evaluate", log, *options, "--json").json["models"]:
        assert model["unseen"] == {"students": 3, "items": 2, "skills": 1}
    pooled = ts.load_model("model.json").tracer.fitted.pooled
    expected = pooled.prior * (1 - pooled.slip) + (1 - pooled.prior) * pooled.guess
    assert pl.read_csv("p.csv").filter(item="c1")["p_correct"].to_list() == pytest.approx(
        [expected] * 2
    )
    assert "2 by item and 1 by skill" in cli("evaluate", log, *options).out


def test_answers_all_the_same_leave_only_auc_undefined(cli, log):
    answers(5, prefix="t").with_columns(correct=1).write_csv("test.csv")
    command = ["evaluate", log, "--model", "bkt", "always-correct", "--test", "test.csv"]
    bkt, always = cli(*command, "--json").json["models"]
    assert (bkt["auc"], bkt["roc"], always["mse"]) == (None, [], 0)
    assert 0 < bkt["mse"] < 1
    assert "undefined" in cli(*command).out


def test_training_students_never_pass_for_held_out(cli, log):
    cli("fit", log, "-o", "model.json")
    answers(seed=1).write_csv("others.csv")
    assert cli("evaluate", "others.csv", "--model", "model.json", "--json").json["models"][0][
        "held_out"
    ]
    printed = cli("evaluate", log, "--model", "model.json", "bkt", "--json")
    assert [model["held_out"] for model in printed.json["models"]] == [False, True]
    assert printed.json["comparisons"] == []
    assert "model.json was fitted on 40 of the 40 students" in printed.err
    assert "bkt (not held out)" in cli("evaluate", log, "--model", "bkt", "--test", log).out


def test_a_run_is_replayed_to_its_own_tracers(cli):
    cli("run", "quickstart", "--students", 30, "--set", "pilot.students=50")
    stored = ts.evaluate("runs.sqlite", population="bkt", tutor="bkt-95").predictions
    cli("export", "runs.sqlite", "--population", "bkt", "--tutor", "bkt-95", "-o", "run.csv")
    assert stored["p_correct"].to_list() == pytest.approx(
        pl.read_csv("run.csv")["p_correct"].to_list()
    )
    result = cli("evaluate", "runs.sqlite", "--json").json
    assert len(result["models"]) == 6
    assert all(model["belief_auc"] > 0.7 for model in result["models"])
    # One simulated student has the same luck in every arm, so all of their arms stay together.
    log = ts.read_log("runs.sqlite")
    assert all(len(set(log.person[fold])) == 6 for fold in k_folds(log, 5, 0))
    with pytest.warns(UserWarning, match="fitted on 30 of the 30 students"):
        ts.evaluate("runs.sqlite", ts.fit(log), population="bkt", tutor="bkt-95")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--folds", 1], "--folds must be from 2 to 40"),
        (["--folds", 41], "--folds must be from 2 to 40"),
        (["--monte-carlo", 0], "--monte-carlo must be from 1"),
        (["--folds", 2, "--monte-carlo", 2], "only one of"),
        (["--seed", -1], "--seed"),
        (["--model", "bkt", "btk"], "unknown tracer 'btk'"),
        (["--model", "missing.json"], "missing.json"),
        (["--predictions", "log.csv"], "is also an input"),
    ],
)
def test_bad_options_are_named(options, message, cli, log):
    printed = cli("evaluate", log, *options)
    assert printed.code == 2
    assert message in printed.err
