"""Compile ML job specs into Kubernetes manifests.

>>> result = mlmanifest.render(["experiments/"], profile="gke")
>>> result.text if result.ok else result.diagnostics
"""

from typing import TYPE_CHECKING

__all__ = ["Diagnostic", "Manifest", "Result", "render", "render_text"]

if TYPE_CHECKING:
    from mlmanifest.api import Diagnostic, Manifest, Result, render, render_text
else:
    # On first use, so that `__main__` can prepare the interpreter before the rest is imported.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'mlmanifest' has no attribute '{name}'")
        from mlmanifest import api

        return getattr(api, name)
