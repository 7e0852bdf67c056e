import re

import pytest

from docs.generate import pages
from tests.support.paths import ROOT


def test_generated_pages_are_current(shared_smelt):
    for name, text in pages(shared_smelt).items():
        assert (ROOT / "docs" / name).read_text() == text, f"{name} is stale: run python3 -m docs.generate"


def test_links_lead_to_files():
    links = [
        (page, target)
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
        for target in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", page.read_text())
    ]
    assert links
    assert [f"{page.name}: {target}" for page, target in links if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    ("source", "definition", "page", "mention"),
    [
        ("client/cli/commands.c", r'\.name = "([a-z ]+)"', "cli.md", "`smelt {}"),
        ("client/cli/commands.c", r'\[FLAG_\w+\] += \{"([\w-]+)"', "cli.md", "-{}"),
        ("client/lib/smelt.h", r"\b(smelt_\w+)\(", "library.md", "`{}"),
        ("compiler/api/smelt_ir.h", r"\bsmelt_ir_(\w+)\(", "ir-api.md", "`{}"),
        ("proto/messages.h", r"X\([A-Z_]+, (\w+),", "protocol.md", "`{}"),
    ],
)
def test_the_manual_names_all_of_an_interface(source, definition, page, mention):
    names = re.findall(definition, (ROOT / source).read_text())
    text = (ROOT / "docs" / page).read_text()
    assert names
    assert [name for name in names if not re.search(mention.format(name) + r"(?![\w-])", text)] == []
