"""The results of earlier runs, so that only what has changed is compiled. See docs/reference/performance.md."""

from mlmanifest.pipeline.cache.units import UnitCache, cache_for

__all__ = ["UnitCache", "cache_for"]
