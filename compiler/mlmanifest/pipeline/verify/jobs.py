"""The checks that hold for a job on any target, and run before it is built."""

import re

from mlmanifest.diagnostics import Code, Report, advice
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map, position_in
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kinds.trainer.rules import runtime_findings
from mlmanifest.launchers.failures import Weight, weight
from mlmanifest.model import Bundle, Job, Role
from mlmanifest.model.options import Options
from mlmanifest.model.peers import Network, group_of, hosts_of
from mlmanifest.pipeline.verify.commands import command_of
from mlmanifest.pipeline.verify.neighbours import Neighbours
from mlmanifest.pipeline.verify.slices import verify_slices

_MESH_SWITCHES = {"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"}
_ANY_NETWORK = Network("", "", lambda group, index: "")


def verify_jobs(bundle: Bundle, report: Report) -> bool:
    """Report what is wrong with a bundle's jobs, and return whether no error was found.

    Every target's wiring counts on sound roles.
    """
    before = report.errors
    verify_slices(bundle, report)
    for job in bundle.jobs:
        ranked = job.without_services
        framework, roles = FRAMEWORKS[job.framework], {role.name: role for role in ranked.roles}
        findings = list(framework.role_findings({name: role.replicas for name, role in roles.items()}))
        if job.pods and not findings:
            findings += framework.job_findings(ranked)
            _report_replaced_variables(ranked, report)
        for finding in findings:
            role, path = roles[str(finding.path[0])], finding.path[1:]
            report.add(finding.code, role.pod.blame(path) if path else role.at, finding.message, finding.fix)
        _report_time_limits(job, report)
        if job.origin:
            _report_mesh_switch(job, job.origin.document.child("metadata"), report)
            if not framework.brings_shared_memory and not job.is_partial:
                _report_shared_memory(job, report)
            for finding in runtime_findings(job.origin.document, job.runtime) if job.takes_runtime else ():
                at = position_in(job.origin.document, finding.path) or job.at
                report.add(finding.code, at, finding.message, finding.fix)
    return report.errors == before


def _report_time_limits(job: Job, report: Report) -> None:
    for options in (role.options for role in job.roles):
        for option, seconds, least in ((Options.deadline, options.deadline, 600), (Options.grace, options.grace, 10)):
            if seconds and seconds < least and options.values[option.key].isdigit():
                message, units = f"{option.key}: {seconds} means seconds", f"{seconds}s, {seconds}m or {seconds}h"
                report.add(Code.BARE_DURATION, options.where(option), message, f"write its unit: {units}")
    if job.schedule and job.deadline is None and job.written.deadline is None:
        message = "a tick that hangs would hold back all later ones, as this job has no deadline"
        report.add(Code.SCHEDULE_UNBOUNDED, job.schedule.at, message, "set the option deadline, such as deadline: 2h")


def _report_replaced_variables(job: Job, report: Report) -> None:
    framework = FRAMEWORKS[job.framework]
    groups = [group_of(role) for role in job.roles if role.replicas]
    hosts = hosts_of(groups, _ANY_NETWORK)
    for group in groups:
        pod = group.role.pod
        if not (env := pod.main.get("env")):
            continue
        wiring = framework.variables(job, group, hosts).plus(framework.node_variables(job, group, hosts))
        for index, entry in enumerate(env):
            name = entry.get("name", "")
            if name in wiring.counters or wiring.values.get(name, entry.get("value")) != entry.get("value"):
                at = pod.blame((*pod.main_path, "env", index, "value"))
                fix = framework.variable_options.get(name, "remove it, or give it another name")
                report.add(Code.NO_EFFECT, at, f"{name} is set for every pod of the job, and that value wins", fix)


def _report_mesh_switch(job: Job, metadata: Map, report: Report) -> None:
    for field in ("labels", "annotations"):
        for key, off in _MESH_SWITCHES.items():
            on_pods = (
                dig(role.pod.template, "metadata", "labels", key)
                or dig(role.pod.template, "metadata", "annotations", key)
                for role in job.roles
            )
            if dig(metadata, field, key) == off and not all(on_pods):
                message = f"{key} is read from pods, so they still get a sidecar that keeps the job from ending"
                fix = "move it to the metadata of each role's template"
                report.add(Code.NEVER_ENDS, metadata[field].key_at(key), message, fix)


def _report_shared_memory(job: Job, report: Report) -> None:
    for role in job.roles:
        gpus = job.devices.gpus_of(role.pod.main)
        needs_it = gpus > 1 or (gpus and FRAMEWORKS[job.framework].loads_through_shared_memory and _may_fork(role))
        if needs_it and not (role.pod.mounts_shared_memory or role.pod.spec.get("hostIPC") or _does_no_work(job, role)):
            users = "data loader workers or NCCL" if gpus > 1 else "data loader workers, if it starts any"
            message = f"{role.name} has 64 MB of /dev/shm, too little for {users}"
            by_hand = "mount an emptyDir with medium: Memory there"
            fix = advice(f"set the option shm: 8Gi, or {by_hand}", by_hand=by_hand)
            report.add(Code.SMALL_SHARED_MEMORY, role.at, message, fix)


def _may_fork(role: Role) -> bool:
    """Return whether a role's program may load data in other processes, which it does not if it is told of none."""
    words = " ".join(map(str, (*role.pod.main.get("command", ()), *role.pod.main.get("args", ()))))
    return not re.search(r"workers[= ]0\b", words)


def _does_no_work(job: Job, role: Role) -> bool:
    """Return whether a role only runs such programs as nvidia-smi, or is a server whose program is not known.

    MPI starts its ranks in pods that seem to idle.
    """
    if role.name in FRAMEWORKS[job.framework].serving_roles:
        return False
    command = command_of(role.pod, "containers", int(role.pod.main_path[-1]), {}, Neighbours())
    calls = command.reading.calls if command and command.is_whole else []
    return all(weight(call) < Weight.WORKS and call.program != "sshd" for call in calls) if calls else job.never_ends
