"""The conversion of a unit's result to JSON and back.

The JSON's form follows from the annotations of `FileResult`, so a new field is carried without being listed, and an
entry names no class. It holds none of the text of an input: a position or an excerpt only points into one.
"""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from mlmanifest.diagnostics import Diagnostic, InputError, Position, Source
from mlmanifest.diagnostics.report import excerpt_at
from mlmanifest.pipeline.load.text import read_source


class UnstorableError(Exception):
    """The error for a result that cannot be cached, as it points into a text that a later run would not have."""


class Texts:
    """The texts that a result may point into: those that are part of its key, and files."""

    def __init__(self, keyed: list[Source], read_file: Callable[[str], Source] = read_source) -> None:
        self.keyed, self.read_file = keyed, read_file

    def source(self, reference: int | str) -> Source:
        return self.keyed[reference] if isinstance(reference, int) else self.read_file(reference)

    def reference(self, name: str, fits: Callable[[Source], object]) -> int | str:
        for index, source in enumerate(self.keyed):
            if source.name == name and fits(source):
                return index
        try:
            if fits(self.read_file(name)):
                return name
        except InputError:
            pass
        raise UnstorableError


Convert = Callable[[Any, Texts], Any]


class Codec(NamedTuple):
    write: Convert
    read: Convert


_AS_IT_IS = Codec(lambda value, _: value, lambda value, _: value)


@cache
def codec_of(annotation: Any) -> Codec:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if annotation in _OWN_CODECS:
        return _OWN_CODECS[annotation]
    if annotation in (str, int, bool, float, NoneType, Any):
        return _AS_IT_IS
    if origin in (UnionType, Union):
        if all(codec_of(choice) is _AS_IT_IS for choice in arguments):
            return _AS_IT_IS
        if arguments[1:] == (NoneType,):
            return _optional(codec_of(arguments[0]))
    elif origin in (list, set, frozenset) or (origin is tuple and arguments[-1] is ...):
        return _collection(origin, codec_of(arguments[0]))
    elif origin is dict:
        pairs = _collection(dict, _record(tuple, arguments))
        return Codec(lambda value, texts: pairs.write(value.items(), texts), pairs.read)
    elif origin is tuple:
        return _record(tuple, arguments)
    elif hasattr(annotation, "_fields"):
        return _record(annotation._make, tuple(get_type_hints(annotation).values()))
    raise TypeError(f"the cache cannot carry a {annotation}")


def _optional(inner: Codec) -> Codec:
    def skipping_none(convert: Convert) -> Convert:
        return lambda value, texts: None if value is None else convert(value, texts)

    return Codec(*map(skipping_none, inner))


def _collection(make: Any, item: Codec) -> Codec:
    write, read = item
    if item is _AS_IT_IS:
        return Codec(lambda values, _: list(values), lambda values, _: make(values))
    return Codec(
        lambda values, texts: [write(value, texts) for value in values],
        lambda values, texts: make([read(value, texts) for value in values] if values else ()),
    )


def _record(make: Callable[[list[Any]], Any], annotations: tuple[Any, ...]) -> Codec:
    codecs = list(map(codec_of, annotations))
    readers = [(index, codec.read) for index, codec in enumerate(codecs) if codec is not _AS_IT_IS]

    def write(values: Any, texts: Texts) -> list[Any]:
        return [codec.write(value, texts) for codec, value in zip(codecs, values, strict=True)]

    def read(values: list[Any], texts: Texts) -> Any:
        for index, read_field in readers:
            values[index] = read_field(values[index], texts)
        return make(values)

    return Codec(write, read)


def _write_position(at: Position, texts: Texts) -> list[Any]:
    source, offset = at.source.origin(at.offset)
    if not source.text:
        return [None, source.name]
    return [texts.reference(source.name, lambda other: other.text == source.text), offset]


def _read_position(written: list[Any], texts: Texts) -> Position:
    reference, detail = written
    return Position(Source(detail, ""), 0) if reference is None else Position(texts.source(reference), detail)


def _write_diagnostic(item: Diagnostic, texts: Texts) -> list[Any]:
    """Encode a diagnostic for the cache, with a reference in place of its excerpt.

    The reference is a span of the input's text or, if the excerpt was cut or starred out, the offset at which to make
    it again.
    """

    def span_in(source: Source) -> list[int] | None:
        if (start := source.text.find(item.excerpt)) >= 0:
            return [start, start + len(item.excerpt)]
        offset = sum(len(line) + 1 for line in source.text.split("\n")[: item.line - 1]) + item.column - 1
        return [offset] if excerpt_at(source, offset)[0] == item.excerpt else None

    if not item.excerpt:
        return [item]
    reference = texts.reference(item.file, span_in)
    return [item._replace(excerpt=""), reference, span_in(texts.source(reference))]


def _read_diagnostic(written: list[Any], texts: Texts) -> Diagnostic:
    fields, *quoted = written
    if quoted:
        source, span = texts.source(quoted[0]), quoted[1]
        fields[_EXCERPT] = source.text[span[0] : span[1]] if len(span) > 1 else excerpt_at(source, span[0])[0]
    return Diagnostic._make(fields)


_EXCERPT = Diagnostic._fields.index("excerpt")
_OWN_CODECS: dict[Any, Codec] = {
    Position: Codec(_write_position, _read_position),
    Diagnostic: Codec(_write_diagnostic, _read_diagnostic),
}
