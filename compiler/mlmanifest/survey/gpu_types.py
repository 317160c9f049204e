"""The `gpus` and `defaultGpu` of a derived profile."""

from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import counted
from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import plain
from mlmanifest.kube import tpus
from mlmanifest.kube.gpus import NEURON, NEURON_CORE, NVIDIA_GPU, TPU
from mlmanifest.kube.names import slug
from mlmanifest.kube.quantity import amount
from mlmanifest.survey import built_ins, devices, networks
from mlmanifest.survey.devices import VENDORS, Device
from mlmanifest.survey.draft import Entry, Remark, Section, fields, needs_decision, series, unused
from mlmanifest.survey.karpenter import Pool
from mlmanifest.survey.nodes import KARPENTER_POOL, POOL_LABELS, Node
from mlmanifest.survey.reach import (
    Reach,
    Selector,
    matching,
    narrowed,
    reach_of,
    size_of,
    spot_of,
    values_of,
    written,
)
from mlmanifest.survey.taints import ARCH, tolerations

_MODEL_LABELS = (*devices.PROVIDER_MODELS, *devices.PRODUCTS, devices.INSTANCE_TYPE)
# GKE gives a slice or a share only to a pod that selects it.
_ALWAYS_SELECTED = (devices.GKE_PARTITION, devices.GKE_SHARING, "cloud.google.com/gke-max-shared-clients-per-gpu")
_TELLING_LABELS = (ARCH, *devices.MEMORY_LABELS, "nvidia.com/gpu.sharing-strategy", *_MODEL_LABELS, *POOL_LABELS)
_SIGNS_OF_GPUS = (
    *(*devices.PROVIDER_MODELS, *devices.PRODUCTS),
    *("nvidia.com/gpu.present", "kubernetes.azure.com/accelerator"),
)
_MOST_GPUS_OF_A_MACHINE = 8  # on AWS and Azure, where Karpenter runs


class _Type(NamedTuple):
    name: str
    device: Device
    nodes: list[Node]
    is_any_model: bool = False


class Types(NamedTuple):
    """The entries that describe a cluster's GPU types, and the nodes behind each type."""

    entries: list[Entry]
    selected: dict[str, list[Node]]
    """The nodes that each GPU type selects, keyed by the type's name."""


def types_of(nodes: list[Node], started: dict[str, Pool], level: str | None) -> Types:
    """Derive a profile's GPU types from the accelerators that the nodes offer.

    `started` are Karpenter's pools, and `level` is the Pod Security level.
    """
    offers: dict[Device, list[Node]] = {}
    for node in nodes:
        for resource in node.accelerators:
            offers.setdefault(devices.device_of(node, resource), []).append(node)
    vendors = list(_vendor_types(offers))
    names = devices.names_of(offers)
    models = [_Type(name, device, offers[device]) for device, name in names.items()]
    models = [model for model in models if all(model.name != vendor.name for vendor in vendors)]
    taken = set(names.values())
    types = sorted((each for model in models for each in _with_larger_twins(model, taken)), key=lambda each: each.name)
    section, selected = Section(), {}
    for kind in (*vendors, *types):
        entry, selected[kind.name] = _entry(kind, nodes, started, level)
        section.append(entry)
    remarks: list[Remark] = list(_idle_gpus(nodes))
    if section:
        remarks.append(
            "Each total is what the nodes have now. If an autoscaler may add more, raise it; if none does, add "
            "fixedSize: true. For plan to show costs, give each type a price for one GPU and hour, and add currency."
        )
    else:
        remarks.append("No node offers a GPU now. A job that asks for one gets a warning, until a type is listed here.")
    return Types([*_default([*vendors, *types]), Entry("gpus", section, remarks)], selected)


def has_idle_gpus(node: Node) -> bool:
    """Return whether a node's labels speak of GPUs although it offers none."""
    return not node.accelerators and node.labels.get(node.first_label(_SIGNS_OF_GPUS) or "", "false") != "false"


def _idle_gpus(nodes: list[Node]) -> Iterator[Finding]:
    if idle := sum(node.is_usable and has_idle_gpus(node) for node in nodes):
        message = f"the labels of {counted(idle, 'node')} speak of GPUs that are not on offer"
        yield needs_decision(
            message, "see that the device plugin runs; under DRA, dump deviceclasses and resourceslices too"
        )


def _default(types: list[_Type]) -> list[Entry]:
    gpus = [each for each in types if each.device.resource not in (TPU, NEURON)]
    if not gpus:
        return []
    return [Entry("defaultGpu", min(gpus, key=lambda each: not each.device.is_whole).name)]


def _vendor_types(offers: dict[Device, list[Node]]) -> Iterator[_Type]:
    """Yield a type for each vendor present that stands for any of its whole GPUs.

    It is on Arm only if there is no other, as most images would not start there.
    """
    for name, resources in VENDORS.items():
        whole = [device for device in sorted(offers) if device.is_whole and device.resource in resources]
        if whole:
            first = min(whole, key=lambda device: (device.is_arm, resources.index(device.resource)))
            alike = [device for device in whole if (device.is_arm, device.resource) == (first.is_arm, first.resource)]
            yield _Type(name, first, [node for device in alike for node in offers[device]], is_any_model=True)


def _with_larger_twins(model: _Type, taken: set[str]) -> Iterator[_Type]:
    """Yield a type, and then further types for those of its spot or reserved nodes that are larger than the rest.

    The type's own size would refuse a pod that fits only those nodes.
    """
    yield model
    resource, (_, opened, closed) = model.device.resource, reach_of(model.nodes)
    gpus, cpu, memory = map(max, zip(*(_measures(node, resource) for node in opened), strict=True))
    # Nodes of one size differ a little in what they report.
    larger = [
        node
        for node in closed
        if node.accelerators[resource] > gpus or node.cpu > cpu + cpu // 10 or node.memory > memory + memory // 10
    ]
    if larger:
        own = sorted(taint for taint in reach_of(larger).taints if not taint.is_hardware)
        words = ["spot" if taint.is_spot else slug(taint.value or taint.key.rpartition("/")[2]) for taint in own]
        name = unused("-".join(dict.fromkeys((model.name, *words))), taken)
        taken.add(name)
        yield from _with_larger_twins(model._replace(name=name, nodes=larger), taken)


def _measures(node: Node, resource: str) -> tuple[int, int, int]:
    return node.accelerators[resource], node.cpu, node.memory


def _entry(kind: _Type, nodes: list[Node], started: dict[str, Pool], level: str | None) -> tuple[Entry, list[Node]]:
    """Return the profile's entry for a GPU type, and the nodes that it selects."""
    device, resource, reach = kind.device, kind.device.resource, reach_of(kind.nodes)
    own = set(map(id, kind.nodes))
    others = [node for node in nodes if resource in node.accelerators and id(node) not in own]
    if not kind.is_any_model:
        others = [node for node in others if devices.device_of(node, resource) != device]
    selector = narrowed(_first_selector(kind), kind.nodes, others, _TELLING_LABELS)
    most = max(node.accelerators[resource] for node in reach.opened)
    size, sentences = {"gpus": most} | size_of(reach.opened), list(_description(kind, reach))
    pools = _pools_of(kind, started)
    if any(pool.may_grow for pool in pools) and (largest := _largest_machine(kind, size)) != size:
        size = largest
        sentences.append("Karpenter may start larger machines, so the size is not that of today's nodes.")
    section = fields(
        resource="/" in resource and resource != NVIDIA_GPU and resource,
        dra="/" not in resource and {"deviceClass": resource},
        nodeSelector=written(selector),
        tolerations=tolerations(reach.taints),
        node=size,
        maxPerPod=int(device.is_shared or devices.GKE_PARTITION in selector),
    )
    # A pool with no node of the type now may still start one, such as a fallback for spot nodes.
    rivals = [pool for pool in started.values() if pools and any(taint.names_device for taint in pool.taints)]
    if all(pool.is_spot == kind.nodes[0].is_spot for pool in (*pools, *rivals)):
        section += spot_of(kind.nodes, nodes)
    section += _slices(kind.nodes) if resource == TPU else _cores(reach.opened) if resource == NEURON else []
    if device.is_whole and not kind.is_any_model:
        section += networks.entries(reach.opened, resource, level)
    selected = matching((node for node in nodes if resource in node.accelerators), selector)
    if any(pool.may_grow for pool in pools):
        sentences.append("Add total, the most of them that Karpenter may start.")
    else:
        section += fields(total=sum(node.accelerators[resource] for node in selected))
    return Entry(kind.name, section, [" ".join(sentences), *_doubts(kind, reach, selector, others)]), selected


def _pools_of(kind: _Type, started: dict[str, Pool]) -> list[Pool]:
    """Return the Karpenter pools that have nodes of this type.

    For a type of any model, each pool that may grow counts too, since it may start a GPU of some model.
    """
    names = {node.labels.get(KARPENTER_POOL) for node in kind.nodes}
    return [pool for name, pool in started.items() if name in names or (kind.is_any_model and pool.may_grow)]


def _largest_machine(kind: _Type, today: Json) -> Json:
    """Return the size of the largest machine of this type that Karpenter may start, as a built-in profile gives it.

    That is `today` if today's nodes are such machines, and empty if no built-in profile knows the type.
    """
    if kind.is_any_model:
        return {"gpus": max(today["gpus"], _MOST_GPUS_OF_A_MACHINE)} | built_ins.size_of_any_gpu()
    largest: Json = plain(devices.built_in_type(kind.nodes[0], kind.device.resource)[1].get("node", {}))
    if not kind.device.is_whole:
        return {key: value for key, value in largest.items() if key != "gpus"}
    cpus = [amount(str(size.get("cpu", 0))).nanos for size in (today, largest)]
    is_running = largest and today["gpus"] >= largest["gpus"] and cpus[0] > cpus[1] * 0.9
    return today if is_running else largest


def _slices(nodes: list[Node]) -> list[Entry]:
    found = {topology for node in nodes if tpus.chips_of(topology := node.labels.get(tpus.TOPOLOGY_LABEL, ""))}
    ordered = sorted(found, key=lambda topology: (tpus.chips_of(topology), topology))
    return [Entry("slices", ordered, ["Add those of the pools that have no node now."])] if found else []


def _cores(nodes: list[Node]) -> Section:
    """Return the `cores` and `counts` fields of a Neuron type.

    A node counts the logical cores that its devices are set up for.
    """
    cores = min(node.resources.get(NEURON_CORE, 0) // node.accelerators[NEURON] for node in nodes)
    known = devices.built_in_type(nodes[0], NEURON)[1].get("cores")
    return fields(cores=cores or known, counts=sorted({1, *(node.accelerators[NEURON] for node in nodes)}))


def _first_selector(kind: _Type) -> Selector:
    labels = {devices.model_label(node) for node in kind.nodes} - {None}
    usable = [key for key in _MODEL_LABELS if labels and not kind.is_any_model and values_of(kind.nodes, key)]
    model = sorted(usable, key=lambda key: key not in labels)[:1]
    keys = (*model, *_ALWAYS_SELECTED, *([ARCH] if kind.device.is_arm else []))
    return {key: values for key in keys if (values := values_of(kind.nodes, key))}


def _description(kind: _Type, reach: Reach) -> Iterator[str]:
    device = kind.device
    counts = series(sorted({node.accelerators[device.resource] for node in reach.opened}), "or")
    if kind.is_any_model:
        yield f"Any whole {kind.name.upper()} GPU."
    yield f"{counted(len(reach.opened), 'node')} with {counts}{' each' if len(reach.opened) > 1 else ''}."
    if not device.is_whole:
        yield "These are shares of a GPU's time." if device.is_shared else "These are slices of a GPU."
    if device.is_arm:
        yield "The image must be built for Arm."
    if any(taint.is_spot for taint in reach.taints):
        yield "All are spot nodes."
    if closed := sorted(
        {taint for node in reach.closed for taint in node.taints - reach.taints if not taint.is_hardware}
    ):
        yield f"Not opened here: {counted(len(reach.closed), 'node')} tainted {series(closed, 'or')}."


def _doubts(kind: _Type, reach: Reach, selector: Selector, others: list[Node]) -> Iterator[Remark]:
    if not reach.opened[0].is_usable and not kind.is_any_model:
        yield needs_decision(
            f"every node of the type '{kind.name}' is cordoned or not ready", "remove it if they are gone"
        )
    if strays := matching(others, selector):
        message = f"no known label tells the type '{kind.name}' from {counted(len(strays), 'node')} with other GPUs"
        yield needs_decision(message, "label its nodes, and add that label to its nodeSelector")
    reserved = [taint for taint in sorted(reach.taints) if not taint.is_hardware and not taint.is_spot]
    if reserved:
        message = f"the type '{kind.name}' tolerates {series(reserved)}, without which none of its nodes is open"
        yield needs_decision(message, "see that the taint does not keep them for someone else")
