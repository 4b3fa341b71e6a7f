"""The parts of a scenario that can be taken from other files."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator, SerializeAsAny, ValidationInfo

from tutor_sim.base.errors import InputError, some_of, warn
from tutor_sim.base.settings import Reading, invalid
from tutor_sim.data.curriculum import Curriculum
from tutor_sim.scenario.curricula import CurriculumSource, load_model
from tutor_sim.students.population import Population
from tutor_sim.tracers.model_file import Model
from tutor_sim.tracers.tracer import Tracer
from tutor_sim.tutors.tutor import BatchTutor


def curriculum(data: Any, info: ValidationInfo) -> Curriculum:
    """Build the curriculum, and make it known to the settings that are checked after it."""
    reading = Reading.of(info)
    if isinstance(data, Curriculum) or (isinstance(data, Mapping) and "item_skills" in data):
        built = Curriculum.model_validate(data)
    else:
        built = CurriculumSource.model_validate(data).build(reading)
    if empty := [
        skill for skill, size in zip(built.skills, built.pool_sizes, strict=True) if not size
    ]:
        raise InputError(f"no item needs {some_of(empty)}")
    reading.skills = built.skills
    return built


def population(data: Any, info: ValidationInfo) -> Population:
    """Settings that stand beside `file` replace the model's."""
    if _has_file(data):
        model = _model_for_course(data["file"], Reading.of(info))
        course = (info.data or {}).get("curriculum", model.curriculum)
        data = model.tracer.as_population(course) | _without_file(data)
    return Population.choose_kind(data, info)


def _tracer(data: Any, info: ValidationInfo) -> Tracer:
    if not _has_file(data):
        return Tracer.choose_kind(data, info)
    fitted = _model_for_course(data["file"], Reading.of(info)).tracer
    for key, value in _without_file(data).items():
        if (key, value) != ("kind", fitted.kind):
            raise invalid(
                [((key,), "cannot change a fitted model. Fit it again with that setting")]
            )
    return fitted


class TutorSource(BatchTutor):
    """A tutor whose tracer may be a model file."""

    tracer: Annotated[SerializeAsAny[Tracer], BeforeValidator(_tracer)] | None = None


def tutor(data: Any, info: ValidationInfo) -> BatchTutor:
    if isinstance(data, BatchTutor):
        return data
    return BatchTutor(**dict(TutorSource.model_validate(data, context=info.context)))


def model_files(scenario: Mapping[str, Any]) -> Iterator[Any]:
    """The model files that a scenario's populations and tracers name, in that order."""
    tracers = [tutor.get("tracer") for tutor in _tables(scenario.get("tutors"))]
    sources = [*_tables(scenario.get("populations")), *tracers]
    return (source["file"] for source in sources if _has_file(source))


def _tables(section: Any) -> list[Any]:
    entries = section.values() if isinstance(section, Mapping) else ()
    return [entry for entry in entries if isinstance(entry, Mapping)]


def _has_file(data: Any) -> bool:
    return isinstance(data, Mapping) and "file" in data


def _without_file(data: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key != "file"}


def _model_for_course(file: Any, reading: Reading) -> Model:
    model = load_model(file, reading)
    fitted = set(model.curriculum.skills)
    if unseen := [skill for skill in reading.skills or () if skill not in fitted]:
        if len(unseen) == len(reading.skills or ()):
            advice = "Leave out [curriculum] to use the model's"
            raise invalid([(("file",), f"{file} has none of the curriculum's skills. {advice}")])
        warn(f"{file} was not fitted on {some_of(unseen)}, so pooled parameters stand in")
    return model
