"""The JSON Schemas in `schemas/`, compiled, and documents checked against them.

A validation library cannot give a scalar its type from its field, fold key case or keep positions, and
importing one costs a large share of a small run (docs/performance.md). The tests hold that `jsonschema`
reaches the same verdicts.
"""

from mlmanifest.documents.conform import FOREIGN, KUBERNETES, OWN, SNAKE_OR_CAMEL, Dialect, conform, find_key
from mlmanifest.documents.shape import Shape, kind_shape, shape_of

__all__ = [
    "FOREIGN",
    "KUBERNETES",
    "OWN",
    "SNAKE_OR_CAMEL",
    "Dialect",
    "Shape",
    "conform",
    "find_key",
    "kind_shape",
    "shape_of",
]
