import pytest

import tutor_sim as ts
from tutor_sim.base.errors import InputError


@pytest.fixture
def save(tmp_path):
    def write(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(save):
    return lambda content, **options: ts.read_log(save(content), **options)


@pytest.fixture
def refusal(read):
    """The message with which a file is refused."""

    def message(content, **options):
        with pytest.raises(InputError) as error:
            read(content, **options)
        return str(error.value)

    return message
