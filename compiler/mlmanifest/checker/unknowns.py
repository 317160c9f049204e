"""Placeholders, such as `${IMAGE}` or `<N>`, that some other tool or a person fills in before a file is applied.

Their values are unknown. So an object is judged several times, with other stand-ins each time, and only what is wrong
every time is reported.
"""

import re
from collections.abc import Collection
from typing import Any

from mlmanifest.diagnostics import Position, Source
from mlmanifest.documents.data import FieldPath, dig, entries, texts_in
from mlmanifest.documents.nodes import Bare, Map, Seq, located
from mlmanifest.documents.shape import Shape

_VARIABLE = r"\$\{[A-Za-z_][^{}\n]*\}|\$[A-Za-z_]\w*"
_IN_BRACKETS = r"<[A-Za-z_][\w .:/-]{0,80}(?<! )>|\{\{[^{}\n]*\}\}"
_MARKED = re.compile(
    rf"{_VARIABLE}|{_IN_BRACKETS}|<[^<>\n]+>|\$\([\w.]+\)"
    r"|\{[A-Za-z_]\w*\}|__\w+__|%\w+%|@\w+@|\[[A-Z][A-Z_ -]+\]"
)
_WORDS = """ACCOUNT BUCKET CHANGEME CHANGE CLAIM FIXME HERE ID IMAGE IMG KSA LOCATION NAME NAMESPACE PATH PLACEHOLDER
PROJECT PVC QUEUE REGION REGISTRY REPLACE REPO REPOSITORY SA TAG TBD TODO URI URL USER USERNAME VERSION XXX+ YOUR
ZONE"""
# Capitals alone, as in the name BERT, are a mistake. They are a placeholder if they say what belongs there.
_SPELT_OUT = re.compile(
    rf"(?<![A-Za-z0-9])(?:[A-Z0-9]+[_-])*(?:{'|'.join(_WORDS.split())})(?:[_-][A-Z0-9]+)*(?![A-Za-z0-9])"
    r"|(?i:\b(?:your|replaced?)_\w+|\w*_placeholder\b)"
)
_OF_A_NUMBER = re.compile(rf"{_MARKED.pattern}|^[A-Z][A-Z_0-9]*(?=([KMGT]i)?$)")
_TAKES_A_NAME = re.compile(r"(?i).*name|image|namespace|subdomain")
_FREE_TEXT = ("annotations", "data", "rayStartParams", "runtimeEnvYAML", "serveConfigV2", "entrypoint", "exec")
_COMMAND = ("command", "args")
_KNOWN_ONLY_IN_A_POD = re.compile(r"(?:NODE_|LOCAL_)?RANK|MASTER_ADDR|HOSTNAME|JOB_COMPLETION_INDEX|PET_\w+|LWS_\w+")
_UNKNOWN = {"name": "UNKNOWN_VALUE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.uid"}}}
_FEW, _MANY, _MOST_TRIALS = 1, 1000, 8


def may_gain_lines(text: str) -> bool:
    """Return whether a template has more than values to fill in, so that it need not be YAML as it stands."""
    control = r"\{%|%\{|\{\{-|-\}\}|\{\{ *(?:if|else|end|range|with|define|include|template|/\*)|toYaml|indent\b"
    at_start_of_line = rf"^\s*(?:\{{\{{|\$[\w{{]|(?:{_MARKED.pattern})\s*$)"
    nested_or_unclosed = r"(?:\$\{|\{\{)[^}\n]*(?:\{|$)"
    return re.search(f"(?m){control}|{at_start_of_line}|{nested_or_unclosed}", text) is not None


class _Rewritten(Source):
    """A text in which some characters stand in for others, and whose diagnostics quote the original."""

    def __init__(self, original: Source, text: str) -> None:
        super().__init__(original.name, text)
        self.original = original

    def origin(self, offset: int) -> Position:
        return Position(self.original, offset)


def with_plain_placeholders(source: Source) -> Source:
    """Return the text with each placeholder that YAML would not take for text spelt as `$NAME`, at the same length."""
    pattern = r"\$\{[^{}\n]*\}|\{\{[^{}\n]*\}\}|\{\w+\}|@\w+@|%\w+%"
    return _Rewritten(source, re.sub(pattern, lambda found: "$" + re.sub(r"\W", "_", found[0][1:]), source.text))


class Unknowns:
    """The placeholders of one object."""

    def __init__(self, document: Map, shape: Shape, replaced_images: Collection[str]) -> None:
        """Find the placeholders. The images that kustomize replaces count as such too."""
        self._document, self._shape, self._replaced_images = document, shape, replaced_images
        self._numbers: dict[str, int] = {}
        self.places: list[Position] = []
        """The position of each value that has a placeholder, outside commands and other free text."""
        self.hides_structure = False
        """Whether one stands for a key, a map or a list, so that nothing can be said to be missing."""
        self._trial, self._number = 0, _FEW
        variables = (dig(document, *path[:-1]) for path, _ in texts_in(document) if path[-3::2] == ("env", "value"))
        by_name = {str(item.get("name")): str(item.get("value")) for item in variables if isinstance(item, Map)}
        self._is_for_envsubst = any(re.fullmatch(_VARIABLE, value) for value in by_name.values())
        self._value(document, shape, (), document.at)

    def fillings(self) -> list[Map]:
        """Return the object with stand-ins, once for each number that a placeholder might be compared with.

        With no placeholder that is the object itself, once.
        """
        written = (int(it) for _, text in texts_in(self._document) for it in re.findall(r"\b[1-9][0-9]?\b", text))
        numbers = list(dict.fromkeys((_FEW, _MANY, 2, *written)))[: _MOST_TRIALS if self.places else 1]
        places, filled = list(self.places), []
        for self._trial, self._number in enumerate(numbers):
            filled.append(self._value(self._document, self._shape, (), self._document.at))
        self.places = places
        return filled

    def _value(self, node: Any, shape: Shape, path: FieldPath, at: Position) -> Any:
        if path and path[-1] in _FREE_TEXT:
            return node
        if isinstance(node, Map):
            return self._map(node, shape, path)
        if isinstance(node, Seq):
            items = Seq(node.at)
            for index, item in enumerate(node):
                if (new := self._value(item, shape.items, (*path, index), node.where(index))) is not None or not item:
                    items.put(new, node.where(index))
            return items
        return self._scalar(node, shape, path, at) if isinstance(node, str) else node

    def _map(self, node: Map, shape: Shape, path: FieldPath) -> Map:
        result = node.without()
        for key, value in node.items():
            if _MARKED.search(key):
                self._found(key, node.key_at(key), hides_structure=True)
                result = result.without(key)
            elif not (key in _COMMAND and isinstance(value, Seq)):
                result[key] = self._value(
                    value, shape.properties.get(key) or shape.values, (*path, key), node.where(key)
                )
        return self._with_unknown_words(result) if "env" in shape.properties and "args" in shape.properties else result

    def _scalar(self, text: str, shape: Shape, path: FieldPath, at: Position) -> str | None:
        key, is_of_variable = str(path[-1]), path[-3:-2] == ("env",)
        is_number = shape.format == "quantity" or bool({"integer", "number"}.intersection(shape.types))
        is_name = _TAKES_A_NAME.fullmatch(key) and not is_of_variable
        pattern = _OF_A_NUMBER if is_number else _SPELT_OUT if is_name and not _MARKED.search(text) else _MARKED
        if key == "image" and re.sub(r"[:@][^/]*$", "", text) in self._replaced_images:
            return f"image{self._trial}"
        if not pattern.search(text) or key in ("subPathExpr", "description") or (is_of_variable and key == "value"):
            return text
        if {"object", "array"}.intersection(shape.types):
            self._found(text, at, hides_structure=True)
            return None
        self._found(text, at)
        if shape.enum or "boolean" in shape.types:
            choices = shape.enum or ["true", "false"]
            return Bare(choices[self._trial % len(choices)])
        if is_number:
            return Bare(self._number) if "integer" in shape.types else pattern.sub(str(self._number), text)
        if key in ("nprocPerNode", "numProcPerNode"):
            return str(self._number)
        return f"x{self._trial}x{self._numbers.setdefault(text, len(self._numbers))}"

    def _found(self, text: str, at: Position, *, hides_structure: bool = False) -> None:
        self.places.append(at)
        self.hides_structure |= hides_structure
        self._is_for_envsubst |= re.search(_VARIABLE, text) is not None

    def _with_unknown_words(self, container: Map) -> Map:
        """Return a container whose command reads a variable of unknown value in the place of each placeholder.

        A shell's own variables are left alone. So is `$NAME` where nothing shows that envsubst is used, or where only
        the pod could know the value: with no shell that is a mistake.
        """
        words = [word for key in _COMMAND for _, word in entries(container.get(key)) if isinstance(word, str)]
        has_shell = any(re.fullmatch("-[a-z]*c", word) for word in words)
        env = [item for _, item in entries(container.get("env"))]
        own = {dig(item, "name") for item in env if not _MARKED.search(str(dig(item, "value")))}

        def replace(found: re.Match[str]) -> str:
            name = found[0].strip("${}")
            is_kept = has_shell or not self._is_for_envsubst or name in own or _KNOWN_ONLY_IN_A_POD.fullmatch(name)
            return found[0] if found[0].startswith("$") and is_kept else f"$({_UNKNOWN['name']})"

        result = container.without()
        for key in (key for key in _COMMAND if isinstance(container.get(key), Seq)):
            result[key] = Seq(container[key].at)
            for word, at in zip(container[key], container[key].items_at, strict=True):
                new = re.sub(f"{_VARIABLE}|{_IN_BRACKETS}", replace, word) if isinstance(word, str) else word
                result[key].put(word if new == word else new, at)
        if result != container and isinstance(old := container.get("env") or Seq(container.at), Seq):
            result.put("env", Seq(old.at), container.key_at("env"))
            for item, at in (*zip(old, old.items_at, strict=True), (located(_UNKNOWN, old.at), old.at)):
                result["env"].put(item, at)
        return result
