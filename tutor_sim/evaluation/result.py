"""What an evaluation found, as tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import polars as pl

from tutor_sim._utils.files import as_path
from tutor_sim.data.log import categorical
from tutor_sim.evaluation.scores import SCORES
from tutor_sim.evaluation.totals import Totals
from tutor_sim.logs.export import PREDICTIONS, write_frame

_COUNTS = ("sequences", "sequences_without_auc")
_ESTIMATE = {"metric": pl.String, "difference": pl.Float64, "low": pl.Float64, "high": pl.Float64}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The scores of some models on held-out students or answers, from `evaluate`.

    Each table is a polars frame with a `model` column. Undefined figures are null.
    [Evaluation](evaluation.md) defines the scores.

    Examples
    --------
    >>> result = ts.evaluate(log, ["bernoulli", "bkt"], folds=3)
    >>> result.comparisons.filter(metric="auc")["low"].item() > 0  # bkt is surely better
    True
    """

    method: str
    """What was held out."""
    responses: int
    """How many distinct responses were scored."""
    totals: dict[str, Totals]

    @property
    def scores(self) -> pl.DataFrame:
        """Pooled over a split's responses, then averaged over splits."""
        return self._each(
            lambda totals: (
                totals.splits()
                .select(pl.exclude("^sequence.*$").mean())
                .with_columns(held_out=not totals.familiar.any())
            )
        )

    @property
    def leaderboard(self) -> pl.DataFrame:
        """The scores, with the highest AUC first among the models that were held out."""
        order = ~pl.col("held_out"), -pl.col("auc"), pl.col("log_loss")
        return self.scores.sort(order, nulls_last=True, maintain_order=True)

    @property
    def per_sequence(self) -> pl.DataFrame:
        """Averaged over sequences, each one student on one skill, and then over splits."""
        means = [pl.col(f"sequence_{name}").mean().alias(name) for name in SCORES]
        return self._each(lambda totals: totals.splits().select(*means, pl.col(_COUNTS).sum()))

    @property
    def splits(self) -> pl.DataFrame:
        """A row for each model and split."""
        return self._each(lambda totals: totals.splits().with_row_index("split", 1))

    @property
    def spread(self) -> pl.DataFrame:
        """Each metric's standard deviation over splits, and 95% intervals for the pooled scores."""

        def of_model(totals: Totals) -> pl.DataFrame:
            values = totals.splits().drop(_COUNTS).unpivot(variable_name="metric")
            spread = values.group_by("metric", maintain_order=True).agg(
                mean=pl.mean("value"), sd=pl.std("value")
            )
            intervals = totals.estimates().drop("mean")
            return spread.join(intervals, "metric", "left", maintain_order="left")

        return self._each(of_model)

    @property
    def comparisons(self) -> pl.DataFrame:
        """Each model less each earlier one on the same held-out students, with 95% intervals."""
        fair = [(name, each) for name, each in self.totals.items() if not each.familiar.any()]
        rows = [
            (name, baseline, *row)
            for (baseline, other), (name, totals) in combinations(fair, 2)
            if totals.log is other.log
            for row in totals.estimates(other).rows()
        ]
        schema = {"model": pl.String, "baseline": pl.String, **_ESTIMATE}
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def by_skill(self) -> pl.DataFrame:
        """The scores on each skill."""
        return self._each(lambda totals: totals.breakdown("skill"))

    @property
    def by_item(self) -> pl.DataFrame:
        """The scores on each item."""
        return self._each(lambda totals: totals.breakdown("item"))

    @property
    def by_week(self) -> pl.DataFrame:
        """The scores in each week, of which the first starts with the log's first answer."""
        return self._each(lambda totals: totals.breakdown("week"))

    @property
    def by_attempt(self) -> pl.DataFrame:
        """By the number of the attempt at a skill. The last row includes all later ones."""
        return self._each(lambda totals: totals.breakdown("attempt"))

    @property
    def by_group(self) -> pl.DataFrame:
        """The scores on each group of students."""
        return self._each(lambda totals: totals.breakdown("group"))

    @property
    def calibration(self) -> pl.DataFrame:
        """Predicted and observed shares right, for predictions from `bin` to a tenth above it."""
        columns = ("bin", "responses", "predicted", "observed")
        return self._each(lambda totals: totals.breakdown("bin").select(columns))

    @property
    def roc(self) -> pl.DataFrame:
        """The true positive rate at each false positive rate, in steps of 0.01."""
        return self._each(Totals.roc)

    @property
    def unseen(self) -> pl.DataFrame:
        """How many scored rows, over all splits, had a student, item or skill new to the model."""
        return self._each(lambda totals: pl.DataFrame([dict(totals.unseen)]))

    @property
    def predictions(self) -> pl.DataFrame:
        """A row for each model and scored response."""
        return self._predictions(pl.String())

    def write_predictions(self, path: str | Path) -> None:
        """As Parquet if the name ends in .parquet, and otherwise as CSV."""
        write_frame(self._predictions(categorical()), as_path(path), PREDICTIONS)

    def to_dict(self, by_item: bool = False) -> dict[str, Any]:
        """What `tutor-sim evaluate --json` prints. `by_item`, which is long, needs asking for."""
        models = {row["model"]: row for row in self.scores.to_dicts()}
        for table in ("per_sequence", "unseen"):
            for name, row in self._rows(table):
                models[name][table] = row
        for name, row in self._rows("spread"):
            models[name].setdefault("spread", {})[row.pop("metric")] = row
        breakdowns = ["by_skill", "by_attempt", "by_group", "by_week", *["by_item"] * by_item]
        for table in ("splits", *breakdowns, "calibration", "roc"):
            for model in models.values():
                model[table] = []
            for name, row in self._rows(table):
                models[name][table].append(row)
        return {
            "method": self.method,
            "responses": self.responses,
            "models": list(models.values()),
            "comparisons": self.comparisons.to_dicts(),
        }

    def __repr__(self) -> str:
        return f"{self.responses:,} responses: {self.method}\n{self.scores}"

    def _predictions(self, text: pl.DataType) -> pl.DataFrame:
        return pl.concat(
            totals.predictions(text).insert_column(3, pl.lit(name, text).alias("model"))
            for name, totals in self.totals.items()
        )

    def _each(self, table: Callable[[Totals], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(
            table(totals).with_columns(model=pl.lit(name)).select("model", pl.exclude("model"))
            for name, totals in self.totals.items()
        )

    def _rows(self, table: str) -> Iterator[tuple[str, dict[str, Any]]]:
        return ((row.pop("model"), row) for row in getattr(self, table).to_dicts())
