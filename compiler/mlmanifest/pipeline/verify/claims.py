"""Claims that only one node can mount, and the pods of a whole run that want them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Position, Report
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import CLAIM
from mlmanifest.kube import marks
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.model import Bundle, Role
from mlmanifest.model.bundle import is_shareable


class ClaimUse(NamedTuple):
    namespace: str
    claim: str
    user: str
    role: str
    pods: int
    ends: bool
    at: Position
    mode_at: Position | None
    """The position at which the spec or the profile says that only one node can mount the claim."""
    ignored: set[str]


def claim_uses(data: Json, pod: PodSet, role: Role, bundle: Bundle) -> Iterator[ClaimUse]:
    """Yield a pod's use of each claim that is not known to be shareable."""
    metadata, single_node = data["metadata"], bundle.single_node_claims
    shareable = {claim.name for claim in bundle.claims} - single_node.keys()
    for index, volume in enumerate(pod.template["spec"].get("volumes", ())):
        if (claim := dig(volume, "persistentVolumeClaim", "claimName")) and claim not in shareable:
            at = role.pod.blame(("spec", "volumes", index))
            pods = role.max_replicas or pod.pods
            yield ClaimUse(
                metadata.get("namespace", ""),
                claim,
                marks.run_of(data),
                metadata["name"] + pod.role,
                pods,
                kind_of(data).lifetime != "service",
                at,
                single_node.get(claim),
                role.options.ignored,
            )


def single_node_claims(bundle: Bundle) -> dict[tuple[str, str], Position]:
    """Return the claims that pass through and that only one node can mount.

    Each is keyed by its namespace and name, and has the position of its access modes.
    """
    return {
        (data["metadata"].get("namespace", ""), data["metadata"]["name"]): document["spec"].where("accessModes")
        for document, data, *_ in bundle.passthrough
        if kind_of(data) is CLAIM and not is_shareable(dig(data, "spec", "accessModes"))
    }


def single_node_claims_among(objects: Iterable[Map], namespace: str | None) -> dict[tuple[str, str], Position]:
    """Return the claims that only one node can mount, among objects of any shape, keyed by namespace and name.

    A claim with no namespace is taken to be in `namespace`.
    """
    found = {}
    for item in objects:
        metadata, modes = item.child("metadata"), dig(item, "spec", "accessModes")
        if (
            kind_of(item) is CLAIM
            and isinstance(modes, list)
            and all(str(it).startswith("ReadWriteOnce") for it in modes)
        ):
            key = str(metadata.get("namespace") or namespace or ""), str(metadata.get("name"))
            found[key] = item["spec"].where("accessModes")
    return found


def report_shared_claims(uses: Iterable[ClaimUse], passed: dict[tuple[str, str], Position], report: Report) -> None:
    """Report each claim that several pods mount, though only one node can.

    This spans all specs, since any of them may mount a store, or a claim that another `passed` through.
    """
    by_claim: dict[tuple[str, str], list[ClaimUse]] = {}
    # A sweep or a second spec may repeat an object, which is still applied only once.
    for use in {(use.namespace, use.claim, use.user, use.role): use for use in uses if use.pods}.values():
        by_claim.setdefault((use.namespace, use.claim), []).append(use)
    for key, sharing in by_claim.items():
        pods, last = sum(use.pods for use in sharing), sharing[-1]
        known = next((use.mode_at for use in sharing if use.mode_at), None)
        if pods < 2 or not (known or key in passed):
            continue
        # Single-pod jobs merely take turns. A claim that came with its job may be meant for a single node.
        take_turns = all(use.ends for use in sharing) and len({use.user for use in sharing}) == pods
        code = Code.CLAIM_NOT_SHAREABLE if known and not take_turns else Code.CLAIM_ON_ONE_NODE
        message = f"{pods} pods mount the claim '{last.claim}', which only one node can ({known or passed[key]})"
        if not any(code.id in use.ignored for use in sharing):
            report.add(code, last.at, message, "give it accessModes: [ReadWriteMany] and a class that has it")
