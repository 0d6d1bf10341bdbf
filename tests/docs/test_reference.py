"""The manual's links lead somewhere, and its reference leaves out no flag, code, field or public name."""

import re

import click
import pytest

import qdebug as library
from qdebug.cli.dispatch import qdebug as commands
from tests.support.commands import qdebug
from tests.support.manual import PAGES, ROOT

# Raised only to be caught, and never shown with their code.
INTERNAL_CODES = {
    "beyond-logic",
    "cancelled",
    "engine",
    "layout",
    "lint-budget",
    "no-state",
    "time-limit",
    "too-many-orders",
    "too-wide",
}


def text_of(*names):
    return "\n".join((ROOT / "docs" / f"{name}.md").read_text() for name in names)


def prose(page):
    return re.sub(r"(?sm)^```.*?^```", "", page.read_text())


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", prose(page)))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    broken = []
    for name, anchor in links(page):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {ROOT / name for name, _ in links(PAGES[0])}
    assert [page.name for page in PAGES[1:] if page not in listed] == []


@pytest.mark.parametrize("name", commands.list_commands(click.Context(commands)))
def test_every_flag_is_in_the_reference(name):
    shared, *sections = text_of("commands").split("\n## qdebug ")
    (own,) = [section for section in sections if section.startswith(name)]
    command = commands.get_command(click.Context(commands), name)
    flags = {flag for option in command.params if isinstance(option, click.Option) for flag in option.opts}
    assert flags - set(re.findall(r"--?[\w-]+", shared + own)) == set()


def test_every_code_is_in_the_reference():
    files = [path for folder in ("qdebug", "dap", "lsp") for path in (ROOT / folder).rglob("*.py")]
    made = r'(?:Diagnostic|InputError|LimitError|BeyondEngine|\.warn|\.warning)\(\s*"([a-z-]+)",'
    codes = {code for path in files for code in re.findall(made, path.read_text())}
    assert len(codes) > 100
    assert codes - INTERNAL_CODES - set(re.findall(r"`([a-z-]+)`", text_of("diagnostics", "lint"))) == set()


def test_every_field_of_a_check_is_in_the_reference():
    (result,) = qdebug("check", ROOT / "samples/broken/teleportation.qasm", "--format", "json").json["files"]
    assert {*result, *result["assertions"][-1]} - set(re.findall(r"`(\w+)`", text_of("json"))) == set()


def test_every_public_name_is_in_the_reference():
    assert set(library.__all__) - set(re.findall(r"\w+", text_of("python"))) == set()
