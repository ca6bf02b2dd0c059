"""The command line, in this process."""

from click.testing import CliRunner

from lambnode.cli import main


def run_cli(*words, status=None):
    """A crash is raised. With `status`, the exit status must be that."""
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert status in (None, result.exit_code), result.output
    return result
