"""`--help` is written for people, and shows no Python types."""

import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from rxneval.cli.main import app


def commands(command, words=()):
    yield words, command
    for name, child in getattr(command, "commands", {}).items():
        yield from commands(child, (*words, name))


COMMANDS = dict(commands(get_command(app)))


@pytest.mark.parametrize("words", COMMANDS, ids=" ".join)
def test_help_shows_no_python_types(words):
    result = CliRunner().invoke(app, [*words, "--help"], env={"COLUMNS": "200"})
    assert result.exit_code == 0
    assert "Show this message" in result.output
    assert re.findall(r"<bool>|list\[", result.output) == []


def test_every_command_and_option_has_a_description():
    for words, command in COMMANDS.items():
        assert command.help, words
        assert [parameter.name for parameter in command.params if not parameter.help] == [], words
