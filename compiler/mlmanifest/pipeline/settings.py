"""Everything besides the specs that decides the output."""

import re
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Code, InputError, Position, Report, Source, place_named
from mlmanifest.documents.nodes import Bare, Map, check_characters, located
from mlmanifest.documents.yaml_reader import read_yaml
from mlmanifest.model.trial import Trial
from mlmanifest.pipeline.load.profiles import DEFAULT_PROFILE
from mlmanifest.pipeline.schemas.library import shape_of

_ONLY_IN_THE_FILE = ("apiVersion", "kind", "extends", "steps", "namespace")


class Settings(NamedTuple):
    profile: str = DEFAULT_PROFILE
    target: str | None = None
    namespace: str | None = None
    overrides: tuple[Map, ...] = ()
    """The option blocks that win over the specs' own."""
    is_unattended: bool = False
    """Whether a tool applies the output, so that no one sees a warning first."""
    base: str = ""
    """The directory that a profile's path starts from."""
    profile_at: Position = place_named("--profile")
    may_be_empty: bool = False
    adopt: bool | None = None
    """Whether jobs of today's kinds count as specs. With None, they do if only such files are named."""
    is_file_by_file: bool = False
    """Whether each file is only checked, by itself, as in a repository that is never rendered."""
    excluded: tuple[str, ...] = ()
    """The patterns of the paths that are left out."""
    is_profile_assumed: bool = False
    """Whether neither a flag nor a project file chose the profile."""
    is_plugin: bool = False
    """Whether Argo CD or kustomize runs the compiler. Neither git nor a rendered directory is asked then."""
    trial: Trial | None = None
    traced: frozenset[str] | None = None
    """The only inputs to compile, if the aim is to learn which of their lines decides what."""


def option_block(options: Any, origin: str) -> Map:
    block: Map = located(options, place_named(origin))
    return block


def parted(block: Map, report: Report) -> tuple[Map, Map]:
    """Return the options in a block from the command line, and the keys in it that only an Experiment has."""
    options, own = shape_of("options.json").properties, shape_of("experiment.json").properties
    keys = [key for key in block if key in own and key not in options]
    if str(block.get("framework")) in set(own["framework"].enum or ()) - set(options["framework"].enum or ()):
        keys.append("framework")
    for key in set(keys).intersection(_ONLY_IN_THE_FILE):
        fix = {"namespace": "use -n", "steps": "set the key itself, and choose the step with --task"}.get(key)
        message = f"{key} is not an option, and can stand only in an Experiment's file"
        report.add(Code.UNKNOWN_FIELD, block.key_at(key), message, fix or "edit it there")
    return block.without(*keys), block.without(*(block.keys() - keys), *_ONLY_IN_THE_FILE)


def parse_assignment(text: str, origin: str = "--set") -> Map:
    """Parse `OPTION.PATH=VALUE` into an option block."""
    source = Source(origin, text)
    path, equals, value = text.partition("=")
    if not path or not equals:
        raise InputError(
            Code.USAGE, Position(source, 0), f"{origin} takes OPTION.PATH=VALUE", f"write it as {origin} env.LR=0.1"
        )
    keys = [key.replace("\\.", ".") for key in re.split(r"(?<!\\)\.", path)]
    shape = shape_of("options.json")
    if is_own_key := keys[0] not in shape.properties and keys[0] in shape_of("experiment.json").properties:
        shape = shape_of("experiment.json")
    for depth, key in enumerate(keys):
        # Under a map of single values, such as labels, the rest of the path is one key, dots and all.
        if not shape.properties and not shape.is_closed and "object" not in shape.values.types:
            keys[depth:] = [".".join(keys[depth:])]
            shape = shape.values
            break
        shape = shape.properties.get(key) or shape.values
    value_at = Position(source, len(path) + 1)
    node: Any = None if is_own_key and value == "null" else Bare(value)
    check_characters(text, Position(source, 0))
    if value.startswith(("[", "{")) and not shape.is_text:
        padded = Source(origin, " " * value_at.offset + value)
        node = read_yaml(padded)[0][0]
        padded.text = text
    for key in reversed(keys):
        block = Map(Position(source, 0))
        block.put(key, node, block.at, value_at if isinstance(node, str) else None)
        node = block
    return block
