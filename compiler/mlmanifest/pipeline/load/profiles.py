"""Finding a profile and those that it extends."""

import os
from pathlib import Path

from mlmanifest.diagnostics import Code, InputError, Position, Report, suggestion, with_families
from mlmanifest.documents.conform import Dialect, conform
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map, overlay
from mlmanifest.kinds import KINDS
from mlmanifest.kube.crds import ANY_PATCH
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.gpus import OTHER_ACCELERATORS, TPU
from mlmanifest.kube.names import dns_label
from mlmanifest.kube.queueing import KUEUE, VOLCANO
from mlmanifest.model.profile import BACKINGS, Profile, title_of
from mlmanifest.pipeline.load import disk
from mlmanifest.pipeline.load.checkout import require_committable
from mlmanifest.pipeline.load.crds import load_crds
from mlmanifest.pipeline.load.gpu_types import FIRST_PROFILES, inherited, later_types
from mlmanifest.pipeline.load.policy import load_policy
from mlmanifest.pipeline.load.text import parse_documents, read_map
from mlmanifest.pipeline.schemas.library import shape_of
from mlmanifest.schedulers import SCHEDULERS

DEFAULT_PROFILE = "generic"
BUILT_IN = dict(sorted((path.stem, path) for path in (Path(__file__).parent / "builtin_profiles").glob("*.yaml")))


def load_profile(name: str, at: Position, report: Report, base: str = "") -> Profile:
    """Return a profile merged with those that it extends. `name` is built in, or a path from the directory `base`."""
    built_in, documents, crd_paths, files = _chain(name, at, base, report)
    crds = load_crds(crd_paths, report)
    dialect = crds.dialect_for(KINDS.values())
    layers = [_conformed(document, dialect, report) for document in documents]
    amendments, later = [layer.child("gpus") for layer in layers[1:]], later_types(built_in, layers[0]["gpus"])
    layers[0]["gpus"] = inherited(layers[0]["gpus"], amendments, later)
    if lists_all := built_in == "bare" and any("gpus" in layer for layer in layers[1:]):
        default = next(layer["defaultGpu"] for layer in reversed(layers) if "defaultGpu" in layer)
        unnamed = layers[0]["gpus"].keys() - {default, *(name for types in amendments for name in types)}
        layers[0]["gpus"] = layers[0]["gpus"].without(*unnamed)
    values = Map(at)
    for layer in layers:
        # A GPU type is amended field by field; a store or a selector is replaced whole.
        amended = overlay(values, layer.without("pod"), depth=3)
        if "storage" in layer:
            amended["storage"] = overlay(values.child("storage"), layer["storage"], depth=1)
        if "spot" in layer:
            amended["spot"] = overlay(values.child("spot"), layer["spot"], depth=1)
        values = amended
    _check(values, report)
    has_own_default = values.where("defaultGpu").source.name not in (title_of(DEFAULT_PROFILE), title_of("bare"))
    patches = [layer["pod"] for layer in layers if "pod" in layer]
    ignored = with_families(code for layer in layers for code in layer.get("ignore", ()))
    policy, schema_files = load_policy(layers, report)
    named_gpus = later & layers[0]["gpus"].keys()
    files += schema_files
    quotas, quota_files = _quotas(layers, report)
    has_none = lists_all and not any(amendments) and not has_own_default
    return Profile(
        name,
        values,
        patches,
        has_own_default,
        files,
        ignored,
        policy,
        crds,
        dialect,
        named_gpus,
        lists_all,
        has_none,
        _devices(values["gpus"]),
        quotas,
        quota_files,
    )


def _quotas(layers: list[Map], report: Report) -> tuple[list[Map], set[str]]:
    lists = [layer["quotas"] for layer in layers if layer.get("quotas")]
    if not lists:
        return [], set()
    from mlmanifest.pipeline.load.quotas import load_quotas

    return load_quotas((entry for paths in lists for entry in zip(paths, paths.items_at, strict=True)), report)


def _devices(types: Map) -> Devices:
    uncounted = {entry.get("resource") for entry in types.values() if entry.keys() & {"cores", "slices"}}
    resources = {entry["resource"] for entry in types.values() if entry.get("resource")}
    classes = {entry["dra"]["deviceClass"] for entry in types.values() if dig(entry, "dra", "deviceClass")}
    gpus = resources - uncounted - {*OTHER_ACCELERATORS}
    return Devices(frozenset(gpus), frozenset((resources - gpus) | classes))


def is_built_in(name: str, base: str) -> bool:
    """Return whether a name means a built-in profile, and not a file in `base`.

    A file keeps its meaning when a release gives its name to a new profile.
    """
    return name in FIRST_PROFILES or (name in BUILT_IN and not os.path.isfile(os.path.join(base, name)))


def _chain(
    name: str, at: Position, base: str, report: Report
) -> tuple[str, list[Map], list[tuple[str, Position]], list[str]]:
    """Follow `extends` from a profile to the built-in one at its root.

    Return the name of that root, the profiles as written from the root on, the paths in their `crds`, and the real
    paths of their files.
    """
    documents: list[Map] = []
    crd_paths: list[tuple[str, Position]] = []
    files: list[str] = []
    while not is_built_in(name, base):
        path = os.path.normpath(os.path.join(base, name))
        require_committable(path, at)
        if not disk.is_file(path):
            fix = f"{suggestion(name, BUILT_IN)} (for a file, check the path)"
            raise InputError(Code.PROFILE, at, f"'{name}' is neither a built-in profile nor a file", fix)
        if disk.real_path(path) in files:
            raise InputError(Code.PROFILE, at, f"the profile {path} extends itself", "break the circle")
        files.append(disk.real_path(path))
        documents.append(_read(path))
        outline = _conformed(documents[-1], ANY_PATCH, report)
        if paths := outline.get("crds"):
            crd_paths[:0] = zip(paths, paths.items_at, strict=True)
        name, at, base = outline.get("extends", DEFAULT_PROFILE), outline.where("extends"), os.path.dirname(path)
    built_in = read_map(str(BUILT_IN[name]), "a profile")
    built_in.at.source.name = title_of(name)
    return name, [built_in, *reversed(documents)], crd_paths, files


def _read(path: str) -> Map:
    document = read_map(path, "a profile")
    if not document and not parse_documents(document.at.source):
        message = "the profile is empty, so the cluster's queue, selectors and stores would be lost"
        fix = f"restore its content; if the defaults are meant, write extends: {DEFAULT_PROFILE}"
        raise InputError(Code.PROFILE, document.at, message, fix)
    return document


def _conformed(document: Map, dialect: Dialect, report: Report) -> Map:
    profile = conform(document, shape_of("profile.json"), dialect, report, "the profile") or Map(document.at)
    stores, first = profile.child("storage"), dict[str, str]()
    for name in stores:
        if (other := first.setdefault(dns_label(name), name)) != name:
            message = f"the stores '{name}' and '{other}' ({stores.key_at(other)}) are both '{dns_label(name)}'"
            report.add(Code.NAME_SHARED, stores.key_at(name), f"{message}, so one is ignored", "rename or remove one")
    return profile


def _check(values: Map, report: Report) -> None:
    gpus, scheduler = values.child("gpus"), values.child("scheduler")
    if values["defaultGpu"] not in gpus:
        message = f"the default GPU type '{values['defaultGpu']}' is not defined"
        report.add(Code.PROFILE, values.where("defaultGpu"), message, suggestion(values["defaultGpu"], gpus))
    for name, entry in gpus.items():
        if entry.keys() & {"slices", "maxChips"} and not ("slices" in entry and entry.get("resource") == TPU):
            fix = f"give it slices and resource: {TPU}, or remove slices and maxChips"
            report.add(Code.PROFILE, gpus.key_at(name), f"'{name}' is only partly described as a TPU", fix)
    for pool in values.child("nodePools").values():
        for name in pool.get("gpus", ()):
            if name not in gpus:
                message = f"the GPU type '{name}' is not defined"
                report.add(Code.PROFILE, pool.where("gpus"), message, suggestion(name, gpus))
    if scheduler and "kind" not in scheduler:
        fix = "add " + " or ".join(f"kind: {name}" for name in SCHEDULERS if name)
        report.add(Code.PROFILE, values.where("scheduler"), "the scheduler has no kind", fix)
    for key, owner in (("integrations", KUEUE), ("plugins", VOLCANO)):
        if key in scheduler and scheduler.get("kind", owner) != owner:
            message = f"{key} has no effect, as only {owner} has them"
            report.add(Code.NO_EFFECT, scheduler.key_at(key), message, "remove it")
    if (queue := scheduler.get("defaultQueue")) and queue not in scheduler.get("queues", [queue]):
        message = f"the default queue '{queue}' is not among the queues"
        report.add(Code.PROFILE, scheduler.where("defaultQueue"), message, suggestion(queue, scheduler["queues"]))
    for name, level in values.child("topologies").items():
        if level.keys().isdisjoint(("label", "tier")):
            message = f"the topology '{name}' has neither a label nor a tier"
            report.add(Code.PROFILE, values["topologies"].key_at(name), message, "add label, the key of a node label")
    for name, store in values.child("storage").items():
        if store.get("size") == "0":
            report.add(
                Code.PROFILE, store.where("size"), f"the store '{name}' has no room", "give it a size such as 1Ti"
            )
        backings = [key for key in BACKINGS if key in store]
        if backings and (others := backings[1:] + [key for key in ("storageClass", "size") if key in store]):
            message = f"the store '{name}' has both {backings[0]} and {others[0]}"
            report.add(Code.PROFILE, store.key_at(others[0]), message, "keep one of them")
