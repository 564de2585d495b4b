"""A flag is spelt and read alike by every command that has it."""

from collections import defaultdict

import click
import pandas as pd
import pytest

from topyro.cli import command_line, options

COMMANDS = command_line.commands
READERS = {option.opts[0] for option in options.reader_options(click.Command(None)).params}


def flags_of(command):
    given = [each for each in COMMANDS[command].params if isinstance(each, click.Option)]
    return {max(option.opts, key=len): option for option in given}


def data_of(command):
    return next((each for each in COMMANDS[command].params if each.name == "data"), None)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_the_shared_flags(command):
    flags = flags_of(command)
    assert flags["--quiet"].opts == ["-q", "--quiet"]
    assert flags["--output"].opts == ["-o", "--output"]
    if data_of(command):
        assert set(flags) >= READERS


def test_a_flag_has_one_spelling_and_one_kind_of_value():
    forms = defaultdict(set)
    for command in COMMANDS:
        for flag, option in flags_of(command).items():
            forms[flag].add(
                (*option.opts, *option.secondary_opts, option.is_flag, option.type.name)
            )
    # 0.1.0 gave --by to both the ranking of words and the column to compare by.
    assert {flag for flag, found in forms.items() if len(found) > 1} == {"--by"}


@pytest.mark.parametrize("command", ["topics", "effects", "drivers"])
def test_a_table_goes_where_it_is_asked_for(command, run, true_model, tmp_path):
    path = tmp_path / "table.csv"
    assert "Wrote" in run(command, true_model, "-n", 2, "-o", path).stderr
    assert "Wrote" not in run(command, true_model, "-n", 2, "-o", path, "--quiet").stderr
    printed = run(command, true_model, "-n", 2, "-o", "-").stdout
    assert printed == run(command, true_model, "--words", 2, "--csv").stdout
    assert printed.splitlines() == path.read_text("utf-8-sig").splitlines()
    assert set(pd.read_csv(path)["words"].str.count(",")) == {1}


@pytest.mark.parametrize(
    "command", [name for name in COMMANDS if data_of(name) and not data_of(name).required]
)
@pytest.mark.parametrize("flag", [("--text", "1"), ("--date-order", "dmy"), ("--encoder", "x")])
def test_a_flag_for_reading_needs_data(command, flag, fail):
    assert f"{flag[0]} needs DATA" in fail(command, "model", *flag)


@pytest.mark.parametrize(
    "arguments", [("demo",), ("fit", "a.csv"), ("report", "m", "a.csv"), ("name", "m", "--clear")]
)
def test_no_command_writes_a_file_named_dash(arguments, fail):
    assert "only a table can go to standard output" in fail(*arguments, "-o", "-")
