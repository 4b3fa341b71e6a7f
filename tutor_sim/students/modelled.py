"""Any fitted student model, turned into students."""

from collections.abc import Iterator
from typing import ClassVar, cast

from pydantic import field_validator

from tutor_sim._utils.arrays import Array, Bools, Floats, Ints
from tutor_sim.base.parameters import StudentNumber
from tutor_sim.base.parts import State, Stateful
from tutor_sim.data.roster import Roster
from tutor_sim.models.stepping import Stepping, rows_at
from tutor_sim.models.student_model import StudentModel
from tutor_sim.students.bands import alike_in_difficulty
from tutor_sim.students.population import Population
from tutor_sim.tracers.tracer import AnyTracer, Tracer

_TRAIT = "trait "


class Modelled(Population, Stepping):
    """Each has an ability, and answers and learns by a student model's own step.

    A skill is known when the model's chance of that, at the student's ability, is over a half.

    Examples
    --------
    >>> ts.Modelled(model=ts.Growth().fit(log)).kind
    'modelled'
    """

    kind: ClassVar[str] = "modelled"

    model: AnyTracer
    """A fitted student model."""
    ability: StudentNumber = {"normal": [0.0, 1.0]}
    """In standard deviations from the average."""

    @field_validator("model")
    @classmethod
    def _check_fitted(cls, model: Tracer) -> Tracer:
        if not isinstance(model, StudentModel) or model.needs_fit:
            raise ValueError('must be a fitted student model. Give the population as file = "..."')
        return model

    @property
    def student_model(self) -> StudentModel:
        return cast(StudentModel, self.model)

    def initial_state(self, roster: Roster) -> State:
        """Traits too are kept by student, so that refits can be simulated side by side."""
        state, model = super().initial_state(roster), self.student_model
        tables = model.trait_tables(model.values, state["ability"][:, 0])
        traits = {name: table.T[..., None].copy() for name, table in tables.items()}
        return state | self.arrival(traits) | {_TRAIT + name: traits[name] for name in traits}

    def traits_of(self, who: Ints, skill: Ints) -> dict[str, Array]:
        names = self.student_model.tables
        return {name: rows_at(self.state[_TRAIT + name], who, skill) for name in names}

    def p_correct(self, who: Ints, item: Ints, now: Floats) -> Floats:
        return self.step(who, item, now)[0].p_correct[:, 0]

    def alike_items(self) -> Ints:
        return alike_in_difficulty(self.curriculum, self.student_model.difficulty)

    def known(self, who: Ints, skill: Ints, now: Floats) -> Bools:
        return self.chance_known(who, skill, now)[:, 0] > 0.5

    def practise(self, who: Ints, item: Ints, correct: Bools, now: Floats) -> None:
        self.finish(*self.step(who, item, now), correct)

    def read_answer(self, who: Ints, item: Ints, now: Floats) -> None:
        self.finish(*self.step(who, item, now), None)

    def _members(self) -> Iterator[tuple[str, Stateful]]:
        """The model only lends its step, and so holds no students of its own."""
        return iter(())
