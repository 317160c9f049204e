"""The manual's examples run, and its tables are current.

A `yaml` block that starts with `# NAME` is saved as that file. In a `console` block, each `$` line is run, and
must print the lines after it, where `...` stands for anything.
"""

import re
import shutil
import sys

import pytest

import generate_docs
from harness import ROOT, save, shell
from mlmanifest.documents.gotemplate.functions import FUNCTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page):
    return re.findall(r"(?ms)^```(yaml|console|python)\n(.*?)^```", page.read_text())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_examples_run(page, here):
    for folder in ("examples", "golden"):
        shutil.copytree(ROOT / folder, folder)
    for language, text in blocks(page):
        if language == "yaml":
            name, content = text.removeprefix("# ").split("\n", 1)
            assert not (here / name).exists() or (here / name).read_text() == content
            save(name, content)
        elif language == "python":
            shell(sys.executable, "-c", text)
        for command, expected in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", text):
            done = shell("sh", "-c", f"exec 2>&1; {command}", check=False)
            assert done.returncode == (2 if " error MLM" in expected else 0), done.stdout
            pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n", expected)))
            assert re.fullmatch(pattern, done.stdout, re.S), done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text()
    assert text == generate_docs.regenerated(text), "run scripts/generate_docs.py"
    for path, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", text):
        headings = re.findall("(?m)^#+ (.*)", (page.parent / path).read_text())
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_every_template_function_is_listed():
    text = (ROOT / "docs/formats/mlapp.md").read_text()
    assert [name for name in FUNCTIONS if f"`{name}`" not in text] == []
