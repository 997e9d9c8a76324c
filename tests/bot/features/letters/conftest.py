import pytest


@pytest.fixture
def file(tmp_path):
    def write(text, name="letter.txt"):
        (path := tmp_path / name).write_text(text, encoding="utf-8")
        return path

    return write
