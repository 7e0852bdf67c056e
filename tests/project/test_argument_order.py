"""C leaves the order of arguments open, so two that build ops would give each C compiler another artifact."""

import re

import pytest

from tests.support.paths import ROOT

NOT_CODE = re.compile(r'/\*.*?\*/|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])*\'', re.S)
TOKEN = re.compile(r"(?P<builds>\b(?P<name>\w+)\(&?(?:\w+(?:->|\.))?b,)|[(),;]")
BUILDS_NOTHING = re.compile(r"nn_axis|known|\w+_option")


def unordered_builds(source):
    """The lines of the argument lists in which more than one argument calls a function with the builder."""
    code = NOT_CODE.sub(lambda match: "\n" * match[0].count("\n"), source)
    lists, lines = [], []  # of each open list: which argument it is at, and those that build
    for token in TOKEN.finditer(code):
        if token["builds"] and not BUILDS_NOTHING.fullmatch(token["name"]):
            for argument, builders in lists:
                builders.add(argument[0])
        if "(" in token[0]:
            lists.append(([0], set()))
        elif token[0] == "," and lists:
            lists[-1][0][0] += 1
        elif token[0] == ")" and len(lists.pop()[1]) > 1:
            lines.append(code.count("\n", 0, token.start()) + 1)
    return lines


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("nn_add(b, nn_neg(b, x), y);\nnn_add(b, nn_neg(b, x), f(nn_neg(b, y)));", [2]),
        ("nn_op(b, VALUES(nn_neg(n->b, x), nn_neg(n->b, y)));", [1]),
        ("nn_add(b, x, nn_add(b, y, nn_neg(b, z)));", []),
    ],
)
def test_the_search_finds_them(source, lines):
    assert unordered_builds(source) == lines


def test_at_most_one_argument_builds():
    sources = sorted((ROOT / "compiler").rglob("*.[ch]"))
    found = [f"{path}:{line}" for path in sources for line in unordered_builds(path.read_text())]
    assert sources
    assert not found, "\n".join(found)
