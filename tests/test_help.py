"""The help reads well: whole summaries, true usage lines, and none of typer's notation."""

import re

import pytest
from typer.testing import CliRunner

from graphdb.cli.app import COMMANDS, make_app


def help_of(*command):
    return CliRunner().invoke(make_app(), [*command, "--help"], prog_name="graphdb", terminal_width=60).output


def test_the_list_of_commands_cuts_no_summary_off():
    listed = help_of().partition("Commands:")[2]
    assert re.findall(r"^  (\w+)", listed, re.MULTILINE) == list(COMMANDS)
    assert "..." not in listed


@pytest.mark.parametrize("command", COMMANDS)
def test_no_option_shows_its_bounds_as_a_formula(command):
    text = help_of(command)
    assert "Options:" in text
    assert not re.search(r"x[<>]=", text)


@pytest.mark.parametrize(("command", "arguments"), [("export", "TARGET"), ("ingest", "PATH...")])
def test_only_an_argument_that_repeats_has_dots(command, arguments):
    assert help_of(command).splitlines()[0] == f"Usage: graphdb {command} [OPTIONS] {arguments}"
