"""The manual names every setting, command and option, and its links resolve."""

import re
from pathlib import Path

import pytest
from django.core.management import BaseCommand, load_command_class

from viewer.cli import COMMANDS

ROOT = Path(__file__).parent.parent
PAGES = sorted((ROOT / "docs").glob("*.md"))


def read_text(path):
    return (ROOT / path).read_text(encoding="utf-8")


def get_options(command):
    return set(re.findall(r"--[a-z][a-z-]+", command.create_parser("turnview", "").format_help()))


def test_the_variables_are_those_that_the_settings_read():
    def find_variables(*paths):
        return {name for path in paths for name in re.findall(r"TURNVIEW_\w+", read_text(path))}

    assert find_variables("docs/configuration.md") == find_variables("viewer/settings.py", "viewer/environment.py")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_there_with_its_options(name):
    manual = read_text("docs/command-line.md")
    own = get_options(load_command_class("viewer", COMMANDS[name])) - get_options(BaseCommand())
    assert [term for term in (f"turnview {name}", *own) if term not in manual] == []


def get_anchors(page):
    headings = re.findall(r"^#+ (.+)", read_text(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def iter_links(page):
    """Yield the target file and the anchor of each relative link in `page`."""
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", read_text(page)):
        yield (page.parent / path if path else page), anchor


def test_links_between_the_pages_lead_to_files_and_headings():
    links = [link for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES) for link in iter_links(page)]
    assert links
    assert [target for target, _ in links if not target.exists()] == []
    assert [(target, anchor) for target, anchor in links if anchor and anchor not in get_anchors(target)] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES) - {target for target, _ in iter_links(ROOT / "README.md")} == set()
