"""The subset of Go's text/template that MLApp charts and env values use."""

from mlmanifest.syntax.gotemplate.evaluator import Filled, fill
from mlmanifest.syntax.gotemplate.functions import NO_VALUE

__all__ = ["NO_VALUE", "Filled", "fill"]
