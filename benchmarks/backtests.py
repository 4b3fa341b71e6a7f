"""Simulated students against real ones: an experiment's effects, mastery rules, and log loss."""

import sys
import warnings

import numpy as np
import polars as pl
from harness import Report, data

import tutor_sim as ts
from tutor_sim.calibration.backtest.prediction import Yoked, predict
from tutor_sim.calibration.check import Check, try_out
from tutor_sim.calibration.course import choose_skills, course_log
from tutor_sim.calibration.rivals import student_models
from tutor_sim.evaluation.splits import k_folds
from tutor_sim.tracers.replay import log_losses, predictions

REPEATS, SPACING = pl.col("repetitions"), pl.col("spacing")
TESTED = (pl.col("phase") == "test") & (pl.col("round") == 1)
DELAYED, SOON = TESTED & (pl.col("delay") != "2min"), TESTED & (pl.col("delay") == "2min")
LATER_PRACTICE = (pl.col("phase") == "practice") & (pl.col("round") > 1)
EIGHT, TWO = REPEATS == 8, (REPEATS == 2) & (SPACING != "wide")
WIDE, NARROW = SPACING == "wide", (SPACING == "narrow") & (REPEATS != 8)
CONTRASTS = {
    "Delayed, 2 v 0 repetitions": (DELAYED, REPEATS == 2, REPEATS == 0),
    "Delayed, 8 v 2": (DELAYED, EIGHT, TWO),
    "Delayed, wide v narrow": (DELAYED, WIDE, NARROW),
    "Delayed, 4 repetitions, this blank v only others": (
        DELAYED & (REPEATS == 4),
        pl.col("practised"),
        ~pl.col("practised"),
    ),
    "After 2 minutes, 2 v 0": (SOON, REPEATS == 2, REPEATS == 0),
    "After 2 minutes, 8 v 2": (SOON, EIGHT, TWO),
    "Practice after round 1, wide v narrow": (LATER_PRACTICE, WIDE, NARROW),
}
RULES = ["streak length=3", "streak length=2", "streak length=5", "fixed attempts=8"]


def halves(log):
    half, other = map(log.select, k_folds(log, 2, seed=0))
    return [(half, other), (other, half)]


def cloze_contrasts(report):
    """A row may be on either side of several contrasts, so its condition spells out all of them."""
    rows = pl.read_csv(data() / "cloze-experiment/responses.csv")
    rows = rows.with_columns(practised=(pl.col("phase") != "test").any().over("student", "item"))
    sides = [(where & side).cast(pl.Int8) for where, *two in CONTRASTS.values() for side in two]
    log = ts.read_log(rows.with_columns(condition=pl.concat_str(pl.lit("c"), *sides)))
    counts = np.array([[*map(int, name[1:])] for name in log.conditions], bool)

    def measure(answers):
        log, students = answers.log, len(answers.log.roster)
        with np.errstate(invalid="ignore"):
            return np.column_stack(
                [
                    np.bincount(log.student, own * answers.p_correct, students)
                    / np.bincount(log.student, own, students)
                    for own in counts[log.condition].T
                ]
            )

    def contrasts(by_student):
        means = 100 * np.nanmean(by_student, axis=-2)
        return means[..., ::2] - means[..., 1::2]

    real = contrasts(measure(Yoked(log, log.correct * 1.0)))
    for title, most in (("all rows", 3.5), ("practice rows alone", 5)):
        found = []
        for training, scored in halves(log):
            if most == 5:
                training = training.take(~training.trials[0].is_test)
            found.append(predict(student_models(()), training, scored, measure, 20, seed=0))
        print(f"\nCloze, fitted on {title}. Closest: {[each.closest for each in found]}")
        predicted = contrasts(np.concatenate([each.by_population[each.closest] for each in found]))
        reach = 2.093 * contrasts(np.concatenate([each.refits for each in found], 1)).std(0, ddof=1)
        for name, truth, mean, margin in zip(CONTRASTS, real, predicted, reach, strict=True):
            print(f"  {name:<50}{truth:6.1f}{mean:6.1f} [{mean - margin:.1f}, {mean + margin:.1f}]")
        report.add("Mean absolute error", np.abs(predicted - real).mean(), "points", most=most)
        for name in found[0].by_population:
            own = contrasts(np.concatenate([each.by_population[name] for each in found]))
            report.add(f"  of {name}", np.abs(own - real).mean(), "points")
    report.add(
        "8 v 2: the miss over its interval's reach", abs(predicted - real)[1] / reach[1], most=1
    )


def rules(report):
    for name in ("statics-2011/train.csv", "algebra-2005/responses.csv"):
        result = ts.backtest(data() / name, rules=RULES, resamples=10, workers=None)
        print(f"\n{name}: {result.closest}")
        for row in result.contrasts.to_dicts():
            print("  {condition}, {metric}: {real:+.3f} real, {predicted:+.3f}".format_map(row))
        attempts = result.contrasts.filter(metric="attempts")
        misses = (attempts["predicted"] / attempts["real"] - 1).abs()
        report.add("Worst miss in a difference of attempts", 100 * misses.max(), "%", most=10)


def log_loss(report):
    def split(name):
        training = ts.read_log(data() / name / "train.csv")
        return [(training, ts.read_log(data() / name / "test.csv"))]

    def held_out(kind, splits):
        losses = [
            log_losses(test.correct, predictions(ts.Tracer.of_kind(kind)().fit(training), test))
            for training, test in splits
        ]
        return np.concatenate(losses).mean()

    cloze = halves(ts.read_log(data() / "cloze-experiment/responses.csv"))
    algebra, assistments = (
        ts.read_log(data() / "algebra-2005/responses.csv"),
        split("assistments-2009"),
    )
    common = choose_skills(assistments[0][0], 20)
    print()
    for name, splits, most in (
        ("Cloze", cloze, 0.452),
        ("ASSISTments, 20 skills", [[course_log(each, common) for each in assistments[0]]], 0.511),
        ("Algebra, 20 skills", halves(course_log(algebra, choose_skills(algebra, 20))), 0.379),
        ("ASSISTments", assistments, None),
        ("Algebra", halves(algebra), None),
        ("Statics", split("statics-2011"), None),
    ):
        rivals = {kind: held_out(kind, splits) for kind in ("ability-bkt", "elo", "lkt")}
        print("  " + ", ".join(f"{kind} {loss:.4f}" for kind, loss in rivals.items()))
        report.add(
            f"{name}: multiscale", held_out("multiscale", splits), most=most or min(rivals.values())
        )


def flashcards(report):
    """Fitted on the first 80%, and scored on later reviews a day or more after the card's last."""
    reviews = pl.read_csv(data() / "flashcards/reviews.csv", try_parse_dates=True).sort(
        "review_time"
    )
    log = ts.read_log(
        reviews.select(item="card_id", time="review_time", correct=pl.col("review_rating") > 1)
    )
    past = np.arange(len(log)) < int(0.8 * len(log))
    a_day_later = reviews.select(pl.col("review_time").diff().over("card_id").dt.total_days() >= 1)
    scored = a_day_later.to_series().fill_null(False).to_numpy() & ~past
    losses = log_losses(log.correct, predictions(ts.Multiscale().fit(log.take(past)), log))
    report.add(
        f"Flashcards, {scored.sum():,} reviews: multiscale", losses[scored].mean(), most=0.4497
    )


def fidelity(report):
    files = [data() / f"assistments-2009/{name}.csv" for name in ("train", "test")]
    whole = ts.read_log(files)
    log = course_log(whole, choose_skills(whole, len(whole.curriculum.skills)))
    is_test = np.isin(log.roster.names, ts.read_log(files[1]).roster.names)
    check = Check.of([try_out(student_models(()), log.select(~is_test), log.select(is_test), 0)])
    closest = check.fidelity.filter(population=check.fidelity["population"][0])
    print(f"\nASSISTments' test.csv, fitted on train.csv: {closest['population'][0]}")
    for row in closest.to_dicts():
        print(
            "  {measure:<32}{real:.3f} ± {real_error:.3f}  {simulated:.3f}  {status}".format_map(
                row
            )
        )
    report.add("Measures that are not close", (closest["status"] != "close").sum(), most=0)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ts.InputWarning)
    figures = Report()
    for part in (cloze_contrasts, log_loss, flashcards, fidelity, rules):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(figures)
    figures.finish()
