"""The manual's examples run, and its tables are current. Pages that need a cluster are in real/."""

import os
import re

import pytest

import generate_docs
from harness import GIT_USER, ROOT
from manual import PAGES, blocks, follow, needs_a_cluster, title
from mlmanifest.documents.gotemplate.functions import FUNCTIONS


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page) and not needs_a_cluster(page)], ids=title)
def test_the_examples_run(page, tmp_path):
    follow([page], tmp_path, os.environ | GIT_USER)


def test_no_command_is_in_a_block_that_is_never_run():
    """But for the README's two, of which one runs these tests."""
    found = [title(page) for page in PAGES for _ in re.findall(r"(?m)^```(?:sh|bash|shell)$", page.read_text())]
    assert found == ["README.md"]


@pytest.mark.parametrize("page", PAGES, ids=title)
def test_tables_are_current_and_links_lead_somewhere(page):
    text = page.read_text()
    assert text == generate_docs.regenerated(page), "run scripts/generate_docs.py"
    for path, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", text):
        headings = re.findall("(?m)^#+ (.*)", (page.parent / path).read_text())
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_every_template_function_is_listed():
    text = (ROOT / "docs/formats/mlapp.md").read_text()
    assert [name for name in FUNCTIONS if f"`{name}`" not in text] == []
