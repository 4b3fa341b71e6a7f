"""The document of a fitted model: its parameters, and which of them to doubt."""

from tutor_sim.reports.document import Block, Document, Section, Table
from tutor_sim.reports.formatting import number
from tutor_sim.tracers.model_file import Model

_MOST_ITEMS = 100
"""A longer table would push the skills' off the screen."""
_FLAGS = {
    "thin": "too little data to trust their own parameters",
    "at bound": "a parameter at one of its bounds",
}


def model_document(model: Model) -> Document:
    cautions, skills = [], len(model.curriculum.skills)
    for flag, meaning in _FLAGS.items():
        if count := sum(any(each.startswith(flag) for each in own) for own in model.flags.values()):
            cautions.append(f"Skills with {meaning} ({flag}): {count:,} of {skills:,}")
    if any("discrimination of" in flag for own in model.flags.values() for flag in own):
        cautions.append(
            "An item with no discrimination may have a wrong key. Try `tutor-sim audit`"
        )
    return Document(
        subject=f"The fitted parameters of {model.tracer.kind}",
        headline=f"Log-likelihood {number(model.log_likelihood)} on {model.responses:,} responses",
        cautions=cautions,
        sections=[Section("By skill", _skills(model)), Section("By item", _items(model))],
    )


def _skills(model: Model) -> list[Block]:
    parameters = model.parameters
    if parameters.is_empty():
        return []
    if not model.flags:
        parameters = parameters.drop("flags")
    headers = [name.replace("_", "\n") for name in parameters.columns]
    return [Table(headers, parameters.rows(), remarks=bool(model.flags))]


def _items(model: Model) -> list[Block]:
    items = model.item_parameters
    if len(items) > _MOST_ITEMS:
        return [f"{len(items):,} items have parameters of their own, which --json lists."]
    return [Table(items.columns, items.rows(), labels=2)] if len(items) else []
