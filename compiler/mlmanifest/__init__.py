"""Compile ML job specs into Kubernetes manifests.

>>> result = mlmanifest.render(["experiments/"], profile="gke")
>>> result.text if result.ok else result.diagnostics
"""

from mlmanifest.api import render, render_text
from mlmanifest.diagnostics.report import Diagnostic
from mlmanifest.pipeline.emit.manifest import Manifest
from mlmanifest.pipeline.run import Result

__all__ = ["Diagnostic", "Manifest", "Result", "render", "render_text"]
