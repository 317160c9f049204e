"""A job's name, which identifies its run.

Nothing here may ever change its result: a renamed job runs again. docs/jobs/names.md lists what is hashed.
"""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from mlmanifest.kube.names import dns_label, short_hash, slug
from mlmanifest.model.declaration import Naming
from mlmanifest.model.options import Options

TICK = "0tick0tick"
"""Stands for the hash in the name of a scheduled job, until each tick puts something of its own there."""
_DIGITS = 8
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
_HASHED = [option for option in Options.declared if option.naming is Naming.HASHED]
_COLLECTIONS = (dict, list, tuple)


class Identity(NamedTuple):
    """What names a run, besides the job's name and its options."""

    values: dict[str, Any]
    """What the researcher wrote, as the job's reader lists it."""
    roles: dict[str, Options]
    sizes: list[tuple[str, int]]
    """The name and size of each role that the name must leave room for."""
    swept: dict[str, str]
    parameters: set[str]
    """Those that count, through the text that they fill."""
    after: tuple[str, ...] = ()
    """The runs that it waits for."""


def digest(name: str, identity: Identity, options: Options) -> str:
    written = {
        "name": name,
        "values": identity.values,
        "options": _hashed(options, per_role=False),
        "roles": {role: _hashed(role_options, per_role=True) for role, role_options in identity.roles.items()},
        "sweep": sorted(identity.swept.items()),
        "after": sorted(identity.after),
        "run": (options.run or 1) - 1 or None,
    }
    return short_hash(_canonical_json(_without_absent(written)), _DIGITS)


def stem_of(name: str, swept: dict[str, str]) -> str:
    return "-".join(filter(None, [name, *(slug(f"{key}-{value}") for key, value in swept.items())]))


def run_name(stem: str, hashed: str, roles: Iterable[tuple[str, int]]) -> str:
    """`stem` and hash, cut so that every derived name fits on every target.

    JobSet is the tightest: `<job>-<role>-0-<index>-<5 random characters>` must fit in 63.
    """
    names, counts = zip(*roles, strict=True)
    limit = 53 - max(6, *map(len, names)) - len(str(max(sum(counts) - 1, 0)))
    return f"{dns_label(stem, max(limit - len(hashed) - 1, 8))}-{hashed}"


def has_hash(name: str) -> bool:
    return re.search(f"-[0-9a-f]{{{_DIGITS}}}$", name) is not None


def _hashed(options: Options, *, per_role: bool) -> dict[str, Any]:
    keys = (option.key for option in _HASHED if option.per_role == per_role)
    values = {key: value for key in keys if (value := options.values.get(key)) is not False}
    # In a patch, null and {} mean something, so it is hashed as text.
    patches = [json.dumps(patch, sort_keys=True) for patch in options.patches if patch and per_role]
    return values | {Options.pod.key: patches}


def _without_absent(value: Any) -> Any:
    """Drop None and empty collections, so that a field added later does not alter old hashes."""
    if isinstance(value, dict):
        kept = {}
        for key, item in value.items():
            if (item := _without_absent(item) if isinstance(item, _COLLECTIONS) else item) is not None:
                kept[key] = item
        return kept or None
    if isinstance(value, list | tuple):
        return [_without_absent(item) for item in value] or None
    return value
