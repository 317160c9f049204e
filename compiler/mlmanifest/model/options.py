"""The options, which say what a spec's format cannot.

Their schema, their manual and their part in a run's name all come from here.
"""

import copy
from collections.abc import Iterable
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Position, with_families
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map, Seq, overlay
from mlmanifest.model.declaration import (
    SECONDS,
    SWITCH,
    Block,
    Naming,
    Option,
    Value,
    block,
    count,
    map_of,
    schema_of,
    switch_or_block,
    text,
)

OPTIONS_KEY = "x-mlmanifest"
_HASHED, _APPLIED = Naming.HASHED, Naming.APPLIED
_WORDS = {"type": "array", "items": {"type": "string"}}
_SPARED = "Request and limit of each pod; the same pods are spared."


_ROWS = {"type": ["object", "array"], "items": map_of({"type": "string"}).schema, "minItems": 1}


def _columns(values: Map, key: str) -> Map:
    """Return the values of each swept parameter, whether the sweep is written as lists of values or as rows."""
    if not isinstance(rows := values.get(key), Seq):
        return values.child(key)
    columns = Map(rows.at)
    for row in rows:
        for name, value in row.items():
            if name not in columns:
                columns.put(name, Seq(row.at), row.key_at(name))
            columns[name].put(value, row.where(name))
    return columns


def _listed(values: Map, key: str) -> list[tuple[Any, Position]]:
    items = values.get(key, ())
    if isinstance(items, Seq):
        return list(zip(items, items.items_at, strict=True))
    return [(items, values.where(key))] if items else []


class Awaited(NamedTuple):
    """An entry of `after`."""

    at: Position
    needs_success: bool = True


class WaitOptions(Block):
    job = Option(Value[str](text().schema), is_required=True)
    when = Option(Value[str | None]({"type": "string", "enum": ["succeeded", "ended"]}))


def _awaited(values: Map, key: str) -> dict[str, Awaited]:
    found: dict[str, Awaited] = {}
    for item, at in _listed(values, key):
        name, wait = item, Awaited(at)
        if isinstance(item, Map):
            name, wait = WaitOptions(item).job, Awaited(at, WaitOptions(item).when != "ended")
        if name and (wait.needs_success or name not in found):
            found[name] = wait
    return found


_NAMES = Value(_WORDS | {"type": ["string", "array"]}, lambda values, key: dict(_listed(values, key)))
_WAITS = Value(
    {"type": ["string", "array"], "items": schema_of(WaitOptions.declared) | {"type": ["string", "object"]}}, _awaited
)
_RUNS = Value[bool | list[str] | None](_WORDS | {"type": ["boolean", "array"]})


class WorkspaceOptions(Block):
    name = Option(text())
    id = Option(text())


class ElasticOptions(Block):
    min = Option(Value[int](count(1, 10_000).schema), is_required=True)
    max = Option(min.value, is_required=True)
    max_restarts = Option(count(0, form="int32"))


class TensorBoardOptions(Block):
    logdir = Option(text())
    image = Option(text())
    cpu = Option(text("quantity"))
    memory = Option(text("quantity"))


class RayOptions(Block):
    working_dir = Option(text())
    entrypoint = Option(text())
    version = Option(text())
    workers = Option(count(0, 10_000))


class SecretOptions(Block):
    name = Option(Value[str](text("subdomain").schema), is_required=True)
    key = Option(text())


class MountOptions(Block):
    storage = Option(text())
    sub_path = Option(text())
    claim = Option(text())
    config_map = Option(text())
    secret = Option(text())
    read_only = Option(SWITCH)


class Options(Block):
    """The options of a spec or a role, merged from conformed blocks of which the later wins."""

    name = Option(
        text(), "Replaces the spec's name. For formats that carry none, the default is the file's stem.", _APPLIED
    )
    run = Option(count(1), "Raise it to run an unchanged job again.", _APPLIED)
    reruns = Option(
        map_of(count(0).schema),
        "As `run`, for single jobs: how often each has been run again, by its name without the hash.",
        _APPLIED,
    )
    rerun_indexes = Option(
        map_of(text("indexes").schema),
        "The only indexes of an array's newest rerun, as `mlmanifest rerun` writes them.",
        _APPLIED,
        formats=("experiment",),
    )
    done = Option(
        _RUNS,
        "The runs that have succeeded, and are no longer emitted. Volumes and services stay. A name without its hash "
        "stands for any run of that job, and `true` for all jobs.",
        needs_job=True,
    )
    dropped = Option(
        _RUNS,
        "As `done`, for runs that were cancelled or have failed for good. The steps that need them leave too.",
        needs_job=True,
    )
    retiring_keys = "done", "dropped"
    """The keys of the options that end a job. The lists of all blocks add up, so ask `RetiredJobs`."""
    ignore = Option(
        Value({"$ref": "#/$defs/codes"}, lambda *_: None),
        "The codes of warnings and notes to accept for this spec, such as `[MLM536]`.",
    )
    """The option that accepts warnings and notes by their codes. The codes of all blocks add up, so read `ignored`."""
    tasks = Option(
        Value[str | list[str] | None](_WORDS | {"type": ["string", "array"]}),
        "The tasks of an MLApp or the steps of an Experiment to emit, or `all`.",
        formats=("mlapp", "steps"),
    )
    steps = Option(
        _NAMES, "MLApp: these tasks, each after the one before it ([Steps](steps.md)).", _APPLIED, formats=("mlapp",)
    )
    after = Option(
        _WAITS,
        "Jobs or steps of the same file that must succeed first, or with `{job: NAME, when: ended}` only end "
        "([Steps](steps.md)).",
        _APPLIED,
        needs_job=True,
    )
    schedule = Option(
        text("cron"), "Runs the job at these times, such as `0 2 * * *` ([Schedules](schedules.md)).", needs_job=True
    )
    time_zone = Option(text("time-zone"), "The zone of `schedule`, such as `Europe/Paris`; UTC if absent.")
    workspace = Option(
        block(WorkspaceOptions),
        "MLApp: `name` and `id` of the workspace under which existing data lies.",
        _APPLIED,
        formats=("mlapp",),
    )
    framework = Option(
        Value[str | None]({"type": "string", "x-choices": "frameworks"}),
        "MLApp, Submarine and Experiments: the kind of distributed job.",
        _HASHED,
        formats=("mlapp", "submarine", "experiment"),
    )
    params = Option(
        map_of(), "Submarine template parameters, chart values, and the text for each `{{name}}`.", _APPLIED
    )
    sweep = Option(
        Value(map_of(_WORDS | {"minItems": 1}).schema | _ROWS, _columns),
        "Lists of parameter values, of which each combination is a job; or a list of maps, for chosen combinations.",
        _APPLIED,
    )
    target = Option(
        Value[str | None]({"type": "string", "x-choices": "targets"}),
        "Overrides the profile's target, and yields to `--target` and the project file.",
    )
    queue = Option(text("subdomain"), "A queue of the profile's scheduler.", needs_job=True)
    priority = Option(text("subdomain"), "A WorkloadPriorityClass under Kueue, else a PriorityClass.", needs_job=True)
    topology = Option(
        text(), "Keeps the job's pods within one rack, or another of the profile's topologies.", needs_job=True
    )
    deadline = Option(SECONDS, "How long the job may run: `90m`, `12h`, `1d12h`, or seconds.", needs_job=True)
    labels = Option(
        Value({"$ref": "#/$defs/labels"}, Map.child), "Labels on the spec's objects and pods, shared claims aside."
    )
    nproc_per_node = Option(
        text("processes"), "PyTorch, MPI: processes per pod; a number, `auto`, `cpu` or `gpu`.", _HASHED, needs_job=True
    )
    elastic = Option(
        block(ElasticOptions), "PyTorch: `min` and `max` workers, and `maxRestarts`.", _HASHED, needs_job=True
    )
    tensorboard = Option(
        switch_or_block(TensorBoardOptions),
        "A TensorBoard Deployment and Service over the job's logs: `true`, or `logdir`, `image`, `cpu` and `memory`.",
        needs_job=True,
    )
    memory_limit_factor = Option(
        Value[str | None]({"type": "number"}),
        "Submarine: the memory limit as a multiple of the request. 2 for experiments, 1 for the older job specs.",
        _HASHED,
        formats=("submarine",),
    )
    ray = Option(
        block(RayOptions),
        "Ray: `workingDir` (an archive URL), `entrypoint`, `workers` (a count) and `version` (if the image's tag "
        "does not say).",
        _APPLIED,
        formats=("ray", "experiment"),
    )
    roles = Option(
        map_of({"$ref": "#/$defs/role"}),
        "Options for one role, `uix` or serving, by name. For MLApp, `task/role` names the role of one task.",
        _APPLIED,
    )
    image = Option(
        text(),
        "Replaces the main container's image. At the top level it spares MLApp services that have one.",
        _HASHED,
        per_role=True,
    )
    gpu = Option(text(), "A GPU type of the profile, for pods that ask for GPUs.", _HASHED, per_role=True)
    gpus = Option(
        count(0, 10_000),
        "GPUs per pod. At the top level it spares the Ray head and MLApp services.",
        _HASHED,
        per_role=True,
    )
    slice = Option(
        text("slice"), "The topology of a TPU slice, such as `4x4`, for pods that ask for TPUs.", _HASHED, per_role=True
    )
    cpu = Option(text("quantity"), _SPARED, _HASHED, per_role=True)
    memory = Option(text("quantity"), _SPARED, _HASHED, per_role=True)
    rdma = Option(
        SWITCH, "Gives a job's GPU pods the RDMA resources and settings of their GPU type.", _HASHED, per_role=True
    )
    shm = Option(text("quantity"), "The size of `/dev/shm`.", _HASHED, per_role=True)
    node_pool = Option(text(), "A node pool of the profile.", _HASHED, per_role=True)
    spot = Option(
        Value[bool | None](SWITCH.schema),
        "`true` puts the pods on the profile's spot nodes, and `false` keeps them off. At the top level it spares "
        "Ray's head, an MPI launcher, parameter servers and MLApp services.",
        per_role=True,
    )
    retries = Option(
        count(0, 100_000),
        "More attempts of the whole job. If roles differ, the largest counts.",
        per_role=True,
        needs_job=True,
    )
    grace = Option(SECONDS, "The time between SIGTERM and SIGKILL, in which to save a checkpoint: `2m`.", per_role=True)
    env = Option(map_of(text().schema), "Variables. Values arrive exactly as written.", _HASHED, per_role=True)
    secrets = Option(
        map_of(block(SecretOptions).schema),
        "Variables from Secrets: `name`, and `key` (the default is the variable's name).",
        _HASHED,
        per_role=True,
    )
    mounts = Option(
        map_of(block(MountOptions).schema),
        "By mount path: one of `storage` (a store of the profile), `claim`, `configMap` and `secret`; also `subPath` "
        "and `readOnly`.",
        _HASHED,
        per_role=True,
    )
    pod = Option(
        Value({"$ref": "kubernetes.json#/$defs/PodTemplateSpec", "x-patch": True}, lambda *_: None),
        "A patch of the pod template. The main container is called `main`.",
        _HASHED,
        per_role=True,
    )
    """The option that patches the pod template. The patches of all blocks stack, so read `patches`."""

    def __init__(self, blocks: Iterable[Map], at: Position) -> None:
        super().__init__(Map(at))
        self.blocks, pod = [written for written in blocks if written], Options.pod.key
        for written in self.blocks:
            # An entry of `env`, `secrets` or `mounts` is replaced whole.
            self.values = overlay(self.values, written.without(pod), depth=2)
        self.patches: list[Map] = [written[pod] for written in self.blocks if pod in written]
        self.ignored = with_families(code for written in self.blocks for code in written.get(Options.ignore.key, ()))

    def with_reruns_of(self, stem: str, count: int | None = None) -> "Options":
        """Return the options of one job, whose `run` counts its entry in `reruns` too, or else `count`."""
        if not (reruns := self.reruns.get(stem) if count is None else count):
            return self
        own = copy.copy(self)
        own.values = self.values.without(Options.reruns.key)
        own.values[Options.run.key] = (self.run or 1) + reruns
        return own

    def for_role(self, *names: str, spared: Iterable[Option[Any]] = ()) -> "Options":
        """Return the options of the role that answers to `names`. Top-level options in `spared` do not reach it."""
        blocks, left_out = [], [option.key for option in (Options.roles, *spared)]
        for written in self.blocks:
            roles = written.child(Options.roles.key)
            blocks.append(written.without(*left_out))
            blocks += [roles[key] for name in names for key in roles if key.lower() == name.lower()]
        return Options(blocks, self.values.at)


SIZES = (Options.gpus, Options.cpu, Options.memory)
MOUNT_SOURCES = [
    option.key for option in (MountOptions.storage, MountOptions.claim, MountOptions.config_map, MountOptions.secret)
]


_NOT_OF_A_ROLE = {
    "command args port": "a role has no command of its own; in an Experiment, write such pods under services",
    "nodes replicas": "a role has no count of its own; set nodes at the top level, or write such pods under services",
}
_NO_OPTIONS = {
    "needs requires depends dependsOn depends_on dependencies": "did you mean 'after'?",
    "parallelism completions replicas nodes command args": "it is no option: write it in the spec's own fields",
}


def options_schema() -> Json:
    definitions = {
        "labels": {"type": "object", "format": "labels", "additionalProperties": {"type": "string"}},
        "codes": {"type": "array", "items": {"type": "string", "format": "accepted-code"}},
        "role": schema_of([option for option in Options.declared if option.per_role]) | {"x-instead": _NOT_OF_A_ROLE},
    }
    schema = schema_of(Options.declared) | {"x-instead": _NO_OPTIONS}
    return {"title": f"The {OPTIONS_KEY} block", **schema, "$defs": definitions}
