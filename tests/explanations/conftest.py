import csv
from itertools import product

import pytest

from tutor_sim.explanations.domain import load_domain
from tutor_sim.explanations.files import read_answers

# Model-labelled answers to two of the shipped problems.
WORDINGS = {
    ("fairy-lights", "one-path", "correct"): ["d and e share one loop", "both share a loop"],
    ("fairy-lights", "gap", "correct"): ["lamp d makes a gap", "d breaks the loop"],
    ("fairy-lights", "", "wrong"): ["d and e are on separate loops", "e has its own loop"],
    ("fairy-lights", "", "off_topic"): ["no idea at all", "please ask me later"],
    ("headlamps", "two-paths", "correct"): ["d and e use different loops", "they are in parallel"],
    ("headlamps", "closed-path", "correct"): ["e has a complete loop", "e's loop is closed"],
    ("headlamps", "", "wrong"): ["d and e share a loop", "the loop of e is open"],
    ("headlamps", "", "off_topic"): ["i forgot why", "tell me please"],
}


@pytest.fixture(scope="session")
def circuits():
    return load_domain("circuits")


@pytest.fixture(scope="session")
def pumpkin():
    return load_domain("pumpkin")


@pytest.fixture(scope="session")
def answers_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("explanations") / "answers.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["problem", "student", "text", "classes", "label"])
        openings = enumerate(["", "because ", "i think ", "well, ", "maybe ", "so "])
        for (student, opening), (key, texts) in product(openings, WORDINGS.items()):
            writer.writerows([key[0], f"s{student}", opening + text, *key[1:]] for text in texts)
    return path


@pytest.fixture(scope="session")
def answers(answers_file, circuits):
    return read_answers(answers_file, circuits.problems)
