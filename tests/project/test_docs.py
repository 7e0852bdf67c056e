import re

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
