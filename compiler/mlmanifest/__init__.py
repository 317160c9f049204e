"""Compile ML job specs into Kubernetes manifests.

>>> result = mlmanifest.render(["experiments/"], profile="gke")
>>> result.text if result.ok else result.diagnostics
"""

from mlmanifest.api import render, render_text
from mlmanifest.diagnostics import Diagnostic
from mlmanifest.emit.manifest import Manifest
from mlmanifest.pipeline import Result

__all__ = ["Diagnostic", "Manifest", "Result", "render", "render_text"]
