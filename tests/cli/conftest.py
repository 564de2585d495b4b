import csv

import pytest
from click.testing import CliRunner
from toy_texts import labelled_texts

from topyro.cli import command_line


def invoke(*arguments):
    return CliRunner().invoke(command_line, list(map(str, arguments)), catch_exceptions=False)


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows(rows)
    return path


@pytest.fixture(scope="session")
def run():
    """Run a command that must succeed."""

    def succeeding(*arguments):
        result = invoke(*arguments)
        assert result.exit_code == 0, result.output
        return result

    return succeeding


@pytest.fixture(scope="session")
def fail():
    """Run a command that must fail with one line and nothing else, and return the line."""

    def failing(*arguments):
        result = invoke(*arguments)
        assert result.exit_code in (1, 2)
        (line,) = result.output.splitlines()
        assert line.startswith("Error: ")
        assert result.stdout == ""
        return line

    return failing


@pytest.fixture
def table(tmp_path):
    return lambda rows: write_rows(tmp_path / "table.csv", rows)


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    rows = [("body", "desk"), *zip(*labelled_texts(), strict=True)]
    return write_rows(tmp_path_factory.mktemp("data") / "news.csv", rows)


@pytest.fixture(scope="session")
def model_file(data):
    return data.with_name("news.topyro")


@pytest.fixture(scope="session")
def fitting(run, data, model_file):
    """The result of the one `fit` that most tests share."""
    return run("fit", data, "--text", "body", "--label", "desk", "--topics", 6, "-o", model_file)


@pytest.fixture(scope="session")
def model(fitting, model_file):
    return model_file
