"""The pages of the manual that use kubectl, on a real kubelet."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from manual import READINGS, follow, needs_a_cluster, title
from node import kubectl, with_kubectl

ON_A_CLUSTER = {title(pages[0]): pages for pages in READINGS if needs_a_cluster(pages[0])}


@pytest.fixture(scope="module")
def readers(node, tmp_path_factory):
    """All at once, since most of the time is spent waiting."""
    env = with_kubectl(tmp_path_factory.mktemp("programs"))
    before = set(kubectl("get", "namespaces", "-o", "name").split())
    with ThreadPoolExecutor(len(ON_A_CLUSTER)) as pool:
        yield {
            name: pool.submit(follow, pages, tmp_path_factory.mktemp("reader"), env)
            for name, pages in ON_A_CLUSTER.items()
        }
    if made := set(kubectl("get", "namespaces", "-o", "name").split()) - before:
        kubectl("delete", *made, "--wait=false", "--ignore-not-found")


@pytest.mark.parametrize("page", ON_A_CLUSTER)
def test_the_examples_run(page, readers):
    readers[page].result()  # it raises what following the page did
