import csv
from dataclasses import replace

import pytest
from click.testing import CliRunner
from planted import planted
from quick_models import CONSTRAINED
from toy_data import labelled_counts
from toy_texts import WORDS, labelled_texts

import topyro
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


@pytest.fixture(scope="session")
def quick_model(model):
    """The same model, with a method that makes its refits short."""
    loaded = topyro.load(model)
    loaded.estimator_.inference_ = replace(CONSTRAINED, n_reading_rounds=1, max_topic_rounds=0)
    loaded.save(path := model.with_name("quick.topyro"))
    return path


@pytest.fixture(scope="session")
def true_model(model_file):
    """A model of the true topics, in which each class is sure to own one."""
    estimator = topyro.LogisticLDA(6, inference=CONSTRAINED, estimation_share=0.5)
    fitted = planted(estimator, *labelled_counts(400), vocabulary=WORDS)
    path = model_file.with_name("true.topyro")
    topyro.TextModel.from_fitted(fitted, topyro.PhraseTokeniser()).save(path)
    return path
