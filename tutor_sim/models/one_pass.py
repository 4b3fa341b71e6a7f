"""A log's predictions from the likelihood's forward pass, which needs no waves."""

import numpy as np

from tutor_sim._utils.arrays import Floats, kernel
from tutor_sim._utils.lanes import lanes, total
from tutor_sim.data.log import ResponseLog
from tutor_sim.models.forgetting import retention_in_log
from tutor_sim.models.likelihood import NO_FORGETTING, Block, SkillSets, blocks_of
from tutor_sim.models.step import LEAST_WEIGHT
lazy from tutor_sim.models.student_model import StudentModel


def predictions(model: StudentModel, log: ResponseLog) -> Floats:
    course, likelihood, grid = log.curriculum, model.likelihood(), model.grid
    values = model.parameters_of(course.skills)
    traits, difficulty = model.trait_tables(values, grid.levels), model.difficulty_of(course)
    tables = SkillSets.of(course).tables(traits, difficulty, likelihood.exponentiated, grid.levels)
    pieces = []
    for block in blocks_of(log, likelihood.block_size):
        retention = NO_FORGETTING
        if "half_life_days" in values and len(block.gap):
            curve = values["half_life_days"][0], values["spacing"][0], model.power_law
            retention = retention_in_log(block.previous, block.gap, *curve)[0]
        by_level = likelihood.forward(likelihood.arrange(block), tables, retention)[0]
        pieces.append(_expected(block, by_level, grid.shares[None], tables.levels)[~block.studied])
    return np.concatenate(pieces)


@kernel
def _expected(block: Block, by_level: Floats, shares: Floats, levels: tuple[float, ...]) -> Floats:
    """Each level is weighed by the student's answers before this one."""
    p, expected = lanes(by_level, levels), np.empty(len(by_level))
    for student in range(len(block.first_answer) - 1):
        weight = lanes(shares, levels)[0]
        for answer in range(block.first_answer[student], block.first_answer[student + 1]):
            expected[answer] = total(weight * p[answer])
            if not block.studied[answer]:
                weight *= abs(1.0 - block.correct[answer] - p[answer])  # p, or else 1 − p.
                weight = weight / total(weight) + LEAST_WEIGHT
    return expected
