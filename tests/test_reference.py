"""docs/reference.md has every public name, with the signature that the code has."""

import inspect
import re
from pathlib import Path

import pytest

import maxmunch

PAGE = (Path(__file__).resolve().parent.parent / "docs/reference.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"(?ms)^### (\w+)\n(.*?)(?=^#|\Z)", PAGE))
PUBLIC = {name: getattr(maxmunch, name) for name in maxmunch.__all__}
PUBLIC["MatchRows"] = type(maxmunch.Matcher([]).find_batch([]))
# Users get these from other calls, so their constructors are private.
RESULTS = [
    "Batch",
    "Encoding",
    "Lattice",
    "MatchRows",
    "Matches",
    "Prefix",
    "Segmentation",
    "Stream",
    "Tokenizer",
]
# These set attributes that their classes do not show.
INSTANCES = {
    "AddedTokens": maxmunch.AddedTokens([]),
    "Batch": maxmunch.Segmenter({"[UNK]": 0}).encode_batch([]),
    "MatchRows": maxmunch.Matcher([]).find_batch([]),
}


def call(name, function):
    """How the page spells a call: without annotations or private parameters."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self" and not parameter.name.startswith("_")
    ]
    return name + str(inspect.Signature(parameters)).replace("'", '"')


def members(name):
    """The public members that the package defines, as the page spells them."""
    owner = PUBLIC[name]
    classes = [
        cls for cls in getattr(owner, "__mro__", []) if cls.__module__.startswith("maxmunch")
    ]
    names = {member for cls in classes for member in vars(cls)}
    names.update(getattr(INSTANCES.get(name), "__dict__", []))
    return {
        call(member, value) if callable(value := getattr(owner, member, None)) else member
        for member in names
        if not member.startswith("_")
    }


def test_each_public_name_has_a_section():
    assert sorted(SECTIONS) == sorted(PUBLIC)


@pytest.mark.parametrize(
    "name", sorted(PUBLIC.keys() - {*RESULTS, "Backend", "LimitError", "ModelError"})
)
def test_constructors_and_functions(name):
    assert f"`{call(name, PUBLIC[name])}`" in SECTIONS[name]


# The members of these two are their constructors' parameters.
@pytest.mark.parametrize("name", sorted(PUBLIC.keys() - {"AddedToken", "Match"}))
def test_members(name):
    first_column = "".join(re.findall(r"(?m)^\| (.*?) \|", SECTIONS[name]))
    assert set(re.findall("`(.*?)`", first_column)) == members(name)
