"""One BKT for each cluster of similar students."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator
lazy from sklearn.cluster import KMeans

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints, count_in
from tutor_sim.base.parts import MOST_CELLS, State
from tutor_sim.base.settings import Probability
from tutor_sim.data.log import ResponseLog
from tutor_sim.data.roster import Roster
from tutor_sim.data.sequences import Sequences
from tutor_sim.tracers.bkt.tracer import SHRINKAGE, Bkt, Restarts, Shrinkage
from tutor_sim.tracers.tracer import AnyTracer, Tracer


class ClusteredBkt(Tracer):
    """A BKT for each cluster of students. A student's answers so far choose which one speaks.

    Every cluster's model follows every student. Belief is the chosen model's probability that the
    skill is known. Before a student's first answer, beliefs and predictions are the models' mean.

    Examples
    --------
    >>> model = ts.fit(log, ts.ClusteredBkt(method="k-means", clusters=3))
    >>> len(model.tracer.models)
    3
    """

    kind: ClassVar[str] = "clustered-bkt"

    method: Literal["median", "k-means"] = "median"
    """Split by overall share right, or cluster by the share right on each skill."""
    clusters: Annotated[int, Field(ge=2, le=20)] = 2
    """How many. With more than two, "median" splits at evenly spaced quantiles."""
    shrinkage: Shrinkage = SHRINKAGE
    """As for bkt."""
    restarts: Restarts = 10
    """As for bkt."""
    models: list[AnyTracer] = []
    """Fitted: each cluster's model, weakest cluster first."""
    cuts: list[Probability] = []
    """Fitted, for "median": the highest share right in each cluster but the last."""
    centres: dict[str, list[Probability]] = {}
    """Fitted, for "k-means": each cluster's share right, by skill."""

    @model_validator(mode="after")
    def _check_fit(self) -> Self:
        sizes = (
            {len(self.cuts) + 1} if self.method == "median" else {*map(len, self.centres.values())}
        )
        if self.models and (sizes != {len(self.models)} or any(m.needs_fit for m in self.models)):
            raise ValueError("models, cuts and centres come from a fit, and these do not match")
        return self

    @property
    def needs_fit(self) -> bool:
        return not self.models

    @property
    def is_fitted(self) -> bool:
        return bool(self.models)

    def fit(self, log: ResponseLog) -> Self:
        found: dict[str, Any]
        if self.method == "median":
            share = np.bincount(log.student, log.correct) / np.diff(log.starts)
            quantiles = np.quantile(share, np.arange(1, self.clusters) / self.clusters)
            # Ties can leave a cluster with nobody in it.
            tops, cluster = np.unique(np.searchsorted(quantiles, share), return_inverse=True)
            found = {"cuts": quantiles[tops[:-1]].tolist()}
        else:
            found, cluster = _k_means(log, self.clusters)
        bkt = Bkt(shrinkage=self.shrinkage, restarts=self.restarts)
        models = [bkt.fit(log.select(cluster == each)) for each in range(cluster.max() + 1)]
        return self.model_copy(update={"models": models, **found})

    def skill_parameters(self) -> dict[str, dict[str, Any]]:
        skills: dict[str, dict[str, Any]] = {}
        for number, model in enumerate(self.models, 1):
            for skill, row in model.skill_parameters().items():
                skills.setdefault(skill, {}).update({f"{key}_{number}": row[key] for key in row})
        return skills

    def prepare(self) -> None:
        self.cut_points, nowhere = np.array(self.cuts), [0.0] * len(self.models)
        skills = self.curriculum.skills
        self.centre_table = np.array([self.centres.get(skill, nowhere) for skill in skills])

    def initial_state(self, roster: Roster) -> State:
        # The median split keeps one share right for each student, and k-means one for each skill.
        shape = len(roster), 1 if self.method == "median" else len(self.curriculum.skills)
        clusters = len(roster), len(self.models)
        return {
            "attempts": np.zeros(shape, np.int32),
            "rights": np.zeros(shape, np.int32),
            "distance": np.zeros(clusters),
            "cluster": np.full(len(roster), len(self.models)),
        }

    def predict(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self._chosen(who, [model.predict(who, item, now) for model in self.models])

    def belief(self, who: Ints, skill: Ints, now: Floats) -> Floats:
        return self._chosen(who, [model.belief(who, skill, now) for model in self.models])

    def observe(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        for model in self.models:
            model.observe(who, item, correct, now)
        state = self.state
        if self.method == "median":
            share = self._count(who, 0 * who, correct)
            state["cluster"][who] = self.cut_points.searchsorted(share)
            return
        for rows, skill in self.curriculum.skills_of(item):
            students, centres = who[rows], self.centre_table[skill]
            tried = state["attempts"][students, skill, None]
            before = state["rights"][students, skill, None] / np.maximum(tried, 1)
            after = self._count(students, skill, correct[rows])[:, None]
            change = (after - centres) ** 2 - (tried > 0) * (before - centres) ** 2
            state["distance"][students] += change
        state["cluster"][who] = state["distance"][who].argmin(axis=1)

    def _count(self, who: Ints, column: Ints, correct: Bools) -> Floats:
        """Add an answer to a column of the tallies, and give its new share right."""
        attempts, rights = self.state["attempts"], self.state["rights"]
        count_in(attempts, who, column)
        count_in(rights, who[correct], column[correct])
        share: Floats = rights[who, column] / attempts[who, column]
        return share

    def _chosen(self, who: Ints, values: list[Floats]) -> Floats:
        mean = sum(values[1:], values[0]) / len(values)
        chosen: Floats = self.state["cluster"][who].choose([*values, mean])
        return chosen


def _k_means(log: ResponseLog, count: int) -> tuple[dict[str, Any], Array]:
    """The centres, and each student's nearest one over the skills that they tried."""
    sequences, students = Sequences.of(log), len(log.roster)
    student, skill = sequences.student, sequences.skill
    share = sequences.rights() / sequences.lengths
    tried = np.diff(sequences.skill_starts)
    # A large log's centres come from every so-manyth student. An untried skill is at its mean.
    stride = -(-students * len(tried) // MOST_CELLS)
    vectors = np.tile(sequences.skill_totals(share) / tried.clip(1), (-(-students // stride), 1))
    sampled = student % stride == 0
    vectors[student[sampled] // stride, skill[sampled]] = share[sampled]
    count = min(count, len({vector.tobytes() for vector in vectors}))
    centres = KMeans(count, n_init=3, random_state=0).fit(vectors).cluster_centers_.clip(0, 1)
    # Threads add in any order, so the last digits would differ from run to run.
    centres = centres[np.argsort(centres.mean(axis=1))].round(9)
    distances = [np.bincount(student, (share - centre[skill]) ** 2) for centre in centres]
    used, cluster = np.unique(np.argmin(distances, axis=0), return_inverse=True)
    skills = log.curriculum.skills
    by_skill = {skills[each]: centres[used, each].tolist() for each in np.flatnonzero(tried)}
    return {"centres": by_skill}, cluster
