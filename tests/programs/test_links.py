"""Every relative link of the manual leads to a file that exists, and to a heading in it."""

import re
from pathlib import Path

import pytest
from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def prose(page: Path) -> str:
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page: Path) -> set[str]:
    """GitHub makes an anchor of a heading's words, in lower case and joined by hyphens."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(link: str, page: Path) -> bool:
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    links = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if "://" not in link and not resolves(link, page)] == []


def test_the_readme_leads_to_every_page():
    readme = prose(ROOT / "README.md")
    linked = [page for page in PAGES if f"(docs/{page.name}" in readme]
    text = readme + "".join(prose(page) for page in linked)
    assert [page.name for page in PAGES[1:] if page.name not in text] == []
