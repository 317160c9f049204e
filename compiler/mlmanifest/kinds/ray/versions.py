"""The check that all of a Ray cluster has one version of Ray and of Python. A node with another is refused."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import dig, texts_in
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.pod_sets import PodSet

_IMAGE = ("spec", "containers", 0, "image")
# Only the tags of Ray's own images, and of their mirrors, are sure to be Ray's version.
_OF_RAY = r"(?:.*/)?(?:rayproject|anyscale)/ray(?:-ml|-llm)?:(\d+\.\d+\.\d+)"
_PINNED = r"ray(?:\[[\w, -]*\])? *== *(\d+\.\d+\.\d+)"


def _versions_of(pods: PodSet) -> dict[str, str]:
    """Return the versions of Ray and Python that the name of a pod's image shows."""
    image = str(dig(pods.template, *_IMAGE))
    if not (ray := re.match(_OF_RAY, image)):
        return {}
    python = re.search(r"-py3(\d+)", image)
    return {"Ray": ray[1]} | ({"Python": f"3.{python[1]}"} if python else {})


def version_findings(nodes: Sequence[PodSet]) -> Iterator[Finding]:
    """Yield a finding for each worker group whose image has other versions than the head's, which comes first."""
    head = _versions_of(nodes[0]) if nodes else {}
    for node in nodes[1:]:
        for name, version in _versions_of(node).items():
            if head.get(name, version) != version:
                message = f"these workers have {name} {version} and the head has {head[name]}, so they cannot join it"
                fix = f"give all groups an image with the same version of {name}"
                yield Finding((*node.path, *_IMAGE), message, fix, Code.RAY_VERSIONS_DIFFER)


def pinned_findings(runtime_env: Any, nodes: Sequence[PodSet]) -> Iterator[Finding]:
    """Yield a finding if a runtime env installs another Ray than the head's image has."""
    own = _versions_of(nodes[0]).get("Ray") if nodes else None
    for _, text in texts_in([dig(runtime_env, key) for key in ("pip", "uv")]):
        if (pinned := re.fullmatch(_PINNED, text)) and own not in (None, pinned[1]):
            message = f"it installs Ray {pinned[1]} on a cluster of {own}, and Ray refuses such a runtime env"
            yield Finding((), message, "remove ray from its packages", Code.RAY_VERSIONS_DIFFER)
