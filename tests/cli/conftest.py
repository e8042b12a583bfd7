import pytest

from affectkit.cli import main


@pytest.fixture
def run(capsys, monkeypatch):
    """Run a command in this process; give its exit code and all that it printed."""

    def run_command(*arguments):
        monkeypatch.setattr("sys.argv", ["affectkit", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, "".join(capsys.readouterr())

    return run_command
