"""Compile ML job specs into Kubernetes manifests.

>>> result = mlmanifest.render(["experiments/"], profile="gke")
>>> result.text if result.ok else result.diagnostics
"""

from mlmanifest.api import Diagnostic, Manifest, Result, render, render_text

__all__ = ["Diagnostic", "Manifest", "Result", "render", "render_text"]
