"""The subset of Go's text/template that MLApp charts and env values use."""

from mlmanifest.documents.gotemplate.evaluator import Filled, fill
from mlmanifest.documents.gotemplate.functions import NO_VALUE

__all__ = ["NO_VALUE", "Filled", "fill"]
