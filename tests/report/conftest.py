import pytest
from click.testing import CliRunner

from lambnode.cli import main
from support.browser import chromium


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="session")
def lambnode():
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
