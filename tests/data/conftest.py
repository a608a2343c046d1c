import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A test that works in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
