"""The JSON of each request and reply. A request's keys are the Python method's arguments."""

from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

LONGEST_NAME = 256
# PostgreSQL cannot store NUL.
Name = (
    Annotated[str, Field(min_length=1, max_length=LONGEST_NAME, pattern=r"^[^\x00]*$")]
    | Annotated[int, Field(ge=-(2**63), lt=2**64)]
)
Moment = Annotated[
    float | AwareDatetime | None,
    Field(description="Seconds, not milliseconds, or an ISO 8601 time with its zone."),
]


class Student(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    student: Name


class Enrolment(Student):
    group: Name | None = None


class Plan(Student):
    session_end: Moment
    later_seconds: float = 0.0
    test_time: Moment = None


class StudentNow(Student):
    now: Moment = None


class Answer(StudentNow):
    item: Annotated[str, Field(min_length=1)] | int
    correct: bool | Literal[0, 1]
    response_id: Name | None = Field(None, description="Makes a second try of the call harmless.")
    skill: str | int | None = Field(None, description="For an item that is under several.")


class Score(Student):
    test: Name
    score: float = Field(ge=0, le=1)


class Enrolled(BaseModel):
    tutor: str


class SkillProgress(BaseModel):
    skill: str
    status: str
    attempts: int
    belief: float | None


class Progress(BaseModel):
    skills: list[SkillProgress]


class Done(BaseModel):
    pass


class Fault(BaseModel):
    loc: list[str] = Field(description='Such as ["body", "student"].')
    msg: str


class Faults(BaseModel):
    detail: list[Fault]
