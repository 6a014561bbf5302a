"""The docstrings and help texts that make the reference explain all that they should."""

import dataclasses
import functools
import importlib
import inspect
import re
from pathlib import Path

import pytest
import typer

import release_record
from ferbl_env.extras import MissingExtraError
from ferbl_experiments.cli.commands import app

REFERENCE = Path(__file__).parents[1] / "docs" / "reference"
PUBLIC = release_record.names()
NAMES = [(module, name) for module, names in PUBLIC.items() for name in names]


def entries(text):
    """The names that have an entry under Args or Attributes. One entry may serve several."""
    sections = re.findall(r"(?m)^(?:Args|Attributes):\n((?:    .*\n?)+)", text)
    heads = re.findall(r"(?m)^    ([\w*][\w*, ]*): \S", "\n".join(sections))
    return set(re.findall(r"\w+", " ".join(heads)))


def unexplained(item, parameters):
    """A docstring without entries may instead name its few parameters in its sentences."""
    text = inspect.cleandoc(item.__doc__ or "")
    if not text:
        return ["the docstring"]
    explained = entries(text) or set(re.findall(r"`(\w+)`", text))
    return [name for name in parameters if name not in {*explained, "self"} and name[0] != "_"]


def gaps(item):
    """What a function or a class leaves unexplained, by member."""
    if not inspect.isclass(item):
        return {"": unexplained(item, inspect.signature(item).parameters)}
    if dataclasses.is_dataclass(item):
        built_from = [field.name for field in dataclasses.fields(item)]
    else:
        built_from = [name for name, *_ in release_record.describe(item).get("", [])]
    found = {"": unexplained(item, built_from)}
    for name in filter(None, release_record.describe(item)):
        member = getattr(item, name, None)
        if isinstance(member, property | functools.cached_property):
            found[name] = unexplained(member, [])
        elif inspect.isfunction(member) or inspect.ismethod(member):
            found[name] = unexplained(member, inspect.signature(member).parameters)
    return found


@pytest.mark.parametrize(("module", "name"), NAMES)
def test_every_parameter_and_field_is_explained(module, name):
    try:
        item = getattr(importlib.import_module(module), name)
    except MissingExtraError as error:
        pytest.skip(str(error))
    if callable(item):
        assert {member: names for member, names in gaps(item).items() if names} == {}


def test_a_gap_is_found():
    def function(first, second):
        """Mention `second` in passing.

        Args:
            first: It is explained.
        """

    assert gaps(function) == {"": ["second"]}


def test_the_reference_has_every_name_that_a_release_records_and_no_other():
    text = "".join(page.read_text(encoding="utf-8") for page in REFERENCE.glob("*.rst"))
    listed = re.findall(r"\.\. auto\w+:: (\S+)", text)
    assert [each for each in NAMES if each[0] not in listed and ".".join(each) not in listed] == []
    assert {each for each in listed if "." in each} <= {*PUBLIC, *map(".".join, NAMES)}


def test_every_flag_has_help():
    for name, command in typer.main.get_command(app).commands.items():
        assert command.help, name
        assert [each.name for each in command.params if not each.help] == [], name
