"""A chunk is as large as its students' state allows."""

import tutor_sim as ts
from tutor_sim.experiments.chunks import chunks


def largest(population, tracer=None):
    tutor = {"mastery": "streak", "max_attempts": 20} | ({"tracer": tracer} if tracer else {})
    scenario = ts.load_scenario(
        {"curriculum": {"skills": 100}, "populations": {"p": population}, "tutors": {"t": tutor}}
    )
    world = scenario.world(scenario.populations["p"], scenario.tutors["t"])
    found = list(chunks(world, range(100_000), recorded=0))
    assert [each.start for each in found[1:]] == [each.stop for each in found[:-1]]
    return max(map(len, found))


def test_memories_of_items_make_chunks_smaller():
    students = largest("multiscale", ts.Multiscale(fitted=ts.MultiscaleStudents().fitted))
    assert students < largest("multiscale") < largest("bkt")
    # Each may meet 2,000 items, and the tracer keeps 64 numbers of four bytes for each.
    assert 2**27 < students * 2000 * 64 * 4 < 2**29
