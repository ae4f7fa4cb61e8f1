"""Relative links in the Markdown files, and the pages that the code names, lead somewhere."""

import re
import subprocess

import pytest

from tests.support.paths import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("benchmarks/*.md")])


def read_prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def get_anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_broken_links(page):
    broken = []
    for link in re.findall(r"\]\((?!https?://)([^)]*)\)", read_prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in get_anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert not find_broken_links(page)


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b`\n```\n# c\n```\n[](#a-b) [](page.md#a-b) [](#c) [](gone.md)\n")
    assert find_broken_links(page) == ["#c", "gone.md"]


def test_pages_that_the_code_names_exist():
    command = ["git", "grep", "-ohE", r"docs/[a-z/-]+\.md", "--", ":!*.md"]
    named = set(subprocess.check_output(command, cwd=ROOT, text=True).split())
    assert not [path for path in named if not (ROOT / path).exists()]
