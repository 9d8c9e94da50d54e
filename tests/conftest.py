import pytest


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Makes an empty folder outside the checkout the working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
