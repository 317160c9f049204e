"""The check of the address at which a launcher's ranks are to meet, against the job's pods and its Services."""

import re
from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import dig, entries
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import Map
from mlmanifest.launchers.flags import MeetingPlace
from mlmanifest.launchers.site import finding_at
from mlmanifest.model import Job
from mlmanifest.pipeline.verify.neighbours import Neighbours

_NAMES_THE_JOB = re.compile(r"(.*/)?(job|jobset)[-_]name")
_PICKS_A_POD = re.compile(r".*/(job-completion-index|replica-index|pod-index|pod-name|worker-index)")
_BY_HOST_NAME = (
    "name the first pod itself, as NAME-0.SERVICE: that takes an Indexed Job, clusterIP: None on the Service, "
    "and the Service's name as the pods' subdomain"
)


def address_findings(place: MeetingPlace, job: Job, neighbours: Neighbours) -> Iterator[Finding]:
    """Yield the first reason, if any, that a job's pods cannot meet at the address that its launcher is given."""
    address = place.address
    host, _, port = address.text.partition(":")
    first, _, rest = host.partition(".")
    service = _spec_of(first, neighbours)
    problems = _of_service(service, place, port, job) if service else _of_host(first, rest, job, neighbours)
    for problem, fix in list(problems)[:1]:
        yield finding_at(Code.RENDEZVOUS_ADDRESS, address.word, f"{address.name} {problem}", fix)


def _spec_of(service: str, neighbours: Neighbours) -> Map | None:
    named = [item for item in neighbours.services if dig(item, "metadata", "name") == service]
    return named[0].child("spec") if len(named) == 1 else None


def _of_service(spec: Map, place: MeetingPlace, port: str, job: Job) -> Iterator[tuple[str, str]]:
    pods, has_own_address = _pods_selected(spec.child("selector"), job), spec.get("clusterIP") != "None"
    ports = [str(dig(item, "port")) for _, item in entries(spec.get("ports"))]
    if pods and has_own_address and place.needs_own_name:
        yield "names a Service, whose address no pod has, so under c10d none listens and all time out", _BY_HOST_NAME
    elif pods > 1:
        yield f"names a Service of {pods} pods, so each rank may be sent to another, and they hang", _BY_HOST_NAME
    elif pods and has_own_address and port.isdigit() and port not in ports:
        yield f"names a Service that has no port {port}, so the ranks time out", "add that port to the Service"


def _pods_selected(selector: Map, job: Job) -> int:
    """Return how many of a job's pods a selector takes. Controllers add the labels of its name and of an index."""
    own = {key: value for key, value in selector.items() if not (_NAMES_THE_JOB.fullmatch(key) and value == job.name)}
    picks_one = any(map(_PICKS_A_POD.fullmatch, own))
    wanted = {key: value for key, value in own.items() if not _PICKS_A_POD.fullmatch(key)}
    roles = (
        role
        for role in job.roles
        if all(dig(role.pod.template, "metadata", "labels", key) == value for key, value in wanted.items())
    )
    pods = sum(role.replicas for role in roles) if selector else 0
    return min(pods, 1) if picks_one else pods


def _of_host(first: str, rest: str, job: Job, neighbours: Neighbours) -> Iterator[tuple[str, str]]:
    """Yield why the host name of a pod is not that of one of the job's own, or does not resolve."""
    of_a_role = re.fullmatch(r"([-a-z0-9]+)-((?:master|worker)-[0-9]+)", first)
    if job.is_imported and not job.is_adopted and of_a_role and not job.name.startswith(of_a_role[1]):
        yield "names a pod of another job, so the ranks time out", f"write {job.name}-{of_a_role[2]}"
    numbered = re.fullmatch(r"([-a-z0-9]+)-([0-9]+)", first)
    if not (numbered and job.kind and job.kind.is_built_in and job.kind.is_run and job.pods > 1):
        return  # other controllers see to their pods' names themselves
    spec, subdomain = job.roles[0].pod.spec, rest.partition(".")[0]
    selector = (_spec_of(subdomain, neighbours) or Map(job.at)).child("selector")
    is_selected = _pods_selected(selector, job) > 0
    if numbered[1] != job.name:
        if is_selected and any(map(_NAMES_THE_JOB.fullmatch, selector)):
            yield "names a pod of another job, so the ranks time out", f"write {job.name}-{numbered[2]}.{rest}"
    elif not job.peers or (subdomain != spec.get("subdomain") and (rest or "dnsConfig" not in spec)):
        yield "names a pod that DNS does not know by that name, so the others never find it", _BY_HOST_NAME
    elif selector and not is_selected:
        yield "has a Service that selects none of these pods, so it does not resolve", f"select job-name: {job.name}"
