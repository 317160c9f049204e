"""The objects that are the same on every target."""

from mlmanifest.documents.binder import render
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.leader_worker_set import WORKER_INDEX
from mlmanifest.kinds.plain import CLAIM
from mlmanifest.kube import marks
from mlmanifest.kube.names import dns_label
from mlmanifest.model import Bundle, Claim, Passthrough, Role, Service
from mlmanifest.pipeline.targets.objects import Built, metadata_of
from mlmanifest.schedulers import SCHEDULERS


def build_service(service: Service) -> list[Built]:
    metadata = metadata_of(service.name, service.namespace, service.labels)
    role, selector = service.role, {marks.COMPONENT_LABEL: service.name}
    at, file = role.at, service.file
    if service.workers:
        objects = [_set_of_groups(service, service.workers)]
        selector |= {WORKER_INDEX: "0"}
    else:
        data = render("deployment", metadata=metadata, service=service, role=role, selector=selector)
        objects = [Built(data, at, file, (role,))]
    if service.ports:
        objects.append(Built(render("service", metadata=metadata, selector=selector, ports=service.ports), at, file))
    if service.files:
        named = metadata | {"name": service.files.name}
        objects.append(Built(render("config_map", metadata=named, files=service.files), at, file))
    if service.autoscale:
        objects.append(Built(render("autoscaler", metadata=metadata, autoscale=service.autoscale), at, file))
    return objects


def _set_of_groups(service: Service, workers: Role) -> Built:
    metadata = metadata_of(service.workload_name, service.namespace, service.labels)
    data = render(
        "leader_worker_set", metadata=metadata, size=service.pods_per_replica, leader=service.role, workers=workers
    )
    data = SCHEDULERS[service.scheduling.scheduler].with_queue(data, service.scheduling)
    return Built(data, service.role.at, service.file, (service.role, workers))


def build_claim(claim: Claim) -> Built:
    metadata = metadata_of(claim.name, claim.namespace, claim.labels, marks.NEVER_PRUNE)
    return Built(render("claim", metadata=metadata, claim=claim), claim.at, _claim_file(claim.name))


def build_device_templates(bundle: Bundle) -> list[Built]:
    """Return the ResourceClaimTemplates that a bundle's pods name, marked so that none is ever pruned.

    A run that exists keeps naming its template, whatever the profile says later.
    """
    placed = [(job.namespace, role) for job in bundle.jobs for role in job.roles]
    placed += [(service.namespace, service.role) for service in bundle.services]
    templates = {(namespace, item.name): item for namespace, role in placed for item in role.device_templates}
    return [
        Built(
            render(
                "device_template", metadata=metadata_of(name, namespace, item.labels, marks.NEVER_PRUNE), template=item
            ),
            item.at,
            f"objects/resourceclaimtemplate-{name}.yaml",
        )
        for (namespace, name), item in templates.items()
    ]


def build_passthrough(item: Passthrough) -> Built:
    data, file = item.data, passthrough_file(item.data["kind"], item.data["metadata"]["name"])
    if kind_of(data).holds_data:
        data = marks.with_defaults(data, marks.NEVER_PRUNE)
    return Built(
        data,
        item.document.child("metadata").where("name"),
        file,
        document=item.document,
        is_checked=item.is_checked,
        written=item.written,
    )


def passthrough_file(kind: str, name: str) -> str:
    """Return where an object that passes through goes in an output directory."""
    return _claim_file(name) if kind == CLAIM.name else f"objects/{dns_label(kind)}-{dns_label(name)}.yaml"


def _claim_file(name: str) -> str:
    return f"storage/{dns_label(name)}.yaml"
