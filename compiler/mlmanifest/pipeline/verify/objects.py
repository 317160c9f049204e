"""Running every check on a spec's objects, and tracing each finding to the line that caused it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from mlmanifest.cluster.fit import fit_findings
from mlmanifest.diagnostics import Code, Position, Report
from mlmanifest.diagnostics.credentials import known_shape, may_assign_secret
from mlmanifest.documents.data import FieldPath, Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import position_in
from mlmanifest.documents.shape import Shape
from mlmanifest.kinds import kind_of
from mlmanifest.kube.crds import widened
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.marks import run_of
from mlmanifest.kube.validation.arguments import argument_findings
from mlmanifest.kube.validation.secrets import known_shapes_in, named_credentials_in
from mlmanifest.kube.validation.structure import STRUCTURAL, checker
from mlmanifest.model import Bundle
from mlmanifest.model.policy import Policy
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.schemas.library import kind_shape
from mlmanifest.pipeline.targets.objects import Built
from mlmanifest.pipeline.verify.claims import ClaimUse, claim_uses
from mlmanifest.pipeline.verify.crds import crd_findings
from mlmanifest.pipeline.verify.shortages import Shortage
from mlmanifest.pipeline.verify.tolerated import softened
from mlmanifest.schedulers import SCHEDULERS
from mlmanifest.schedulers.misplaced_keys import misplaced_key_findings


class Verified(NamedTuple):
    """What the checks of one object leave for those that see more than that object."""

    claim_uses: list[ClaimUse]
    shortages: list[Shortage]


def verify(built: Built, bundle: Bundle, profile: Profile, report: Report) -> Verified:
    data, crds = built.data, profile.crds
    shape = kind_shape(data) if built.is_checked else None
    findings, uses = _bundled_findings(built, crds.widened(shape, data), bundle, profile.devices) if shape else ([], [])
    if crds.files:
        said = {finding.path for finding in findings if finding.code.severity == "error"}
        findings += (new for new in crd_findings(built, crds, partial(_is_written, built)) if new.path not in said)
    by_object = [(built, findings)]
    for inner in () if any(finding.code in STRUCTURAL for finding in findings) else built.inner:
        of_inner, more_uses = _inner_findings(inner, bundle, profile)
        by_object.append((inner, of_inner))
        uses += more_uses
    shortages = []
    for holder, finding in ((holder, finding) for holder, own in by_object for finding in own):
        if finding.code is Code.POD_TOO_LARGE:
            shortages.append(Shortage(built.file, *_traced(finding, holder)))
        else:
            report.add(*_traced(finding, holder))
    return Verified(uses, shortages)


def _inner_findings(built: Built, bundle: Bundle, profile: Profile) -> tuple[list[Finding], list[ClaimUse]]:
    """Return the findings of an object that a controller makes of ours, and its uses of claims.

    If the profile has CRDs, unknown fields pass: they were judged by their own CRDs, which may be newer than ours.
    """
    shape = kind_shape(built.data)
    assert shape is not None
    return _bundled_findings(built, widened(shape, None) if profile.crds.files else shape, bundle, profile.devices)


def _bundled_findings(
    built: Built, shape: Shape, bundle: Bundle, devices: Devices
) -> tuple[list[Finding], list[ClaimUse]]:
    """Return what the API server, the operator and the schedulers would find, and the claims that the pods mount."""
    kind = kind_of(built.data)
    data = kind.defaults(built.data)
    findings = [softened(finding, data) for finding in checker(shape)(data) or ()]
    if "spec" not in data or any(finding.code in STRUCTURAL for finding in findings):
        return findings, []
    written, uses = kind.pod_sets(data), list[ClaimUse]()
    pods = [pod for pod in written if "spec" in pod.template]
    of_object = list(kind.findings(data, pods, devices))
    if not built.inner:  # else the object that its controller makes has the same faults
        of_object += kind.credential_findings(data, is_generated=not built.document)
        of_object += (found for scheduler in SCHEDULERS.values() for found in scheduler.findings(data, pods))
        of_object += misplaced_key_findings(data, judges_pod_labels=bool(built.document))
    # Of the JobSet of a runtime that is not among the inputs, only the metadata is certain.
    findings += (found for found in of_object if not built.is_partial or "metadata" in found.path[:1])
    run = run_of(data)
    for pod in pods:
        findings += (found.under(*pod.path) for found in argument_findings(pod.template["spec"], run))
    for pod, role in zip(written, built.roles, strict=False):
        findings += (finding.under(*pod.path) for finding in fit_findings(pod.template["spec"], role))
        uses += claim_uses(data, pod, role, bundle)
    return findings, uses


def verify_policy(built: Built, profile: Profile, referred: Callable[[], Sequence[Json]], report: Report) -> None:
    """Report how an object breaks the policy, whether or not it has a schema.

    `referred` gives the other inputs that decide the size of jobs. Calling it makes the result depend on them.
    """
    if profile.policy == Policy():
        return
    from mlmanifest.pipeline.verify.policy import policy_findings

    for holder, finding in policy_findings(built, profile, referred()):
        report.add(*_traced(finding, holder))


def report_credentials(built: Built, text: str | None, report: Report) -> None:
    """Report the credentials in any part of an object. `text` is its YAML, or None if it has errors already."""
    before = report.errors
    if text is None or "\\" in text or known_shape(text):  # an escape could hide one from the search of the text
        for finding in known_shapes_in(built.data):
            report.add(*_traced(finding, built))
    if text and report.errors == before and may_assign_secret(text):
        for finding in named_credentials_in(built.data):
            report.add(*_traced(finding, built))


def _traced(finding: Finding, built: Built) -> tuple[Code, Position, str, str]:
    """Return the code, the position, the message and the fix of a finding in an object."""
    path, data = finding.path, built.data
    for pod, role in built.roles_with_pods:
        if path[: len(pod.path)] == pod.path:
            path, data = path[len(pod.path) :], pod.template
            at = role.pod.blame(path)
            break
    else:
        at = position_in(built.document, path) or built.at
    where = _readable(data, path)
    return finding.code, at, f"{where}: {finding.message}" if where else finding.message, finding.fix


def _is_written(built: Built, path: FieldPath) -> bool:
    for pod, role in built.roles_with_pods:
        if path[: len(pod.path)] == pod.path:
            return role.pod.is_written(path[len(pod.path) :])
    return dig(built.document, *path) is not None


def _readable(data: Any, path: FieldPath) -> str:
    """Return the last steps of a path as text, with list items by name, as in `env[LR].value`."""
    text = ""
    for depth, step in enumerate(path):
        if isinstance(step, str):
            text += f".{step}"
        elif path[depth - 1] == "containers" and step == 0:
            text = ""  # the target names the main container, so that name would mean nothing to the user
        else:
            text += f"[{dig(data, *path[: depth + 1], 'name') or step}]"
    return text.removeprefix(".spec.").lstrip(".")
