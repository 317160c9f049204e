"""A job's name, which identifies its run.

Nothing here may ever change its result: a renamed job runs again. docs/names.md lists what is hashed.
"""

import json
from collections.abc import Iterable
from typing import Any

from mlmanifest.kube.names import dns_label, short_hash
from mlmanifest.model.options import Options

_JOB_OPTIONS = ("framework", "nprocPerNode", "elastic", "memoryLimitFactor")
_POD_OPTIONS = ("image", "gpu", "gpus", "cpu", "memory", "rdma", "shm", "nodePool", "env", "secrets", "mounts")
_DIGITS = 8
_canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode
_COLLECTIONS = (dict, list, tuple)


def digest(
    name: str, values: dict[str, Any], options: Options, roles: dict[str, Options], sweep: dict[str, str]
) -> str:
    """The hash of what the researcher wrote for one job."""
    written = {
        "name": name,
        "values": values,
        "options": {key: options.get(key) for key in _JOB_OPTIONS},
        "roles": {role: _pod_options(role_options) for role, role_options in roles.items()},
        "sweep": sorted(sweep.items()),
        "run": (options.get("run") or 1) - 1 or None,
    }
    return short_hash(_canonical_json(_without_absent(written)), _DIGITS)


def run_name(stem: str, hashed: str, roles: Iterable[tuple[str, int]]) -> str:
    """`stem` and hash, cut so that every derived name fits on every target.

    JobSet is the tightest: `<job>-<role>-0-<index>-<5 random characters>` must fit in 63.
    """
    names, counts = zip(*roles, strict=True)
    limit = 53 - max(6, *map(len, names)) - len(str(max(sum(counts) - 1, 0)))
    return f"{dns_label(stem, max(limit - _DIGITS - 1, 8))}-{hashed}"


def _pod_options(options: Options) -> dict[str, Any] | None:
    if not options.blocks:
        return None
    values = {key: options.get(key) for key in _POD_OPTIONS}
    # In a patch, null and {} mean something, so it is hashed as text.
    patches = [json.dumps(patch, sort_keys=True) for patch in options.patches if patch]
    return values | {"rdma": values["rdma"] or None, "pod": patches}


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
