"""The stages, joined: load, read, place, build, verify, emit."""

from mlmanifest.pipeline.run import Result, compile_paths
from mlmanifest.pipeline.settings import Settings

__all__ = ["Result", "Settings", "compile_paths"]
