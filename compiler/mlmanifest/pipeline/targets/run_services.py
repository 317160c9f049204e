"""The services of a run: the command waits for them and is told their addresses, and their end is a failure."""

import re
from urllib.parse import quote

from mlmanifest.diagnostics import Code, InputError
from mlmanifest.kube.expansion import env_from_field
from mlmanifest.kube.marks import JOB_VARIABLE
from mlmanifest.model import Job, Pod, Role, late_values
from mlmanifest.model.peers import Hosts, Network
from mlmanifest.pipeline.targets.late_values import with_late_values
from mlmanifest.shell.wrappers import as_service, once_services_answer

_KEPT_IN_A_PATH = "/%?&=:,+@"
_WAIT, _SILENCE = ("MLM_SERVICE_WAIT", "3600"), ("MLM_SERVICE_SILENCE", "120")


def tied_to_services(job: Job) -> Job:
    """Return a job whose command waits for its services, and whose services fail if they end.

    A service whose image may have no shell cannot be made to fail, so the command's pods watch its port.
    """
    if not job.services:
        return job
    images = {role.options.image for role in job.without_services.roles}

    def has_shell(role: Role) -> bool:
        command = role.pod.main.get("command", [])
        return bool(command) and (role.options.image in images or command[0] == "/bin/sh")

    def seconds(service: Role, name: str, default: str) -> str:
        env = next(
            (role.options.env for role in (service, *job.without_services.roles) if name in role.options.env), None
        )
        if env and not re.fullmatch("[1-9][0-9]{0,8}", env[name]):
            message = f"{name} is not a number of seconds"
            raise InputError(Code.BAD_VALUE, env.where(name), message, "write it as 7200, with no unit")
        return env[name] if env else default

    lines = [
        f"{role.name} {end.port} {quote(end.health or '-', safe=_KEPT_IN_A_PATH)} "
        f"{late_values.hosts_of_service(role.name)} {seconds(role, *_WAIT)} "
        f"{0 if has_shell(role) else seconds(role, *_SILENCE)}"
        for role in job.roles
        if (end := role.endpoint)
    ]

    def tied(role: Role) -> Pod:
        if role.endpoint:
            return role.pod.with_command(as_service(role.pod.main["command"])) if has_shell(role) else role.pod
        return role.pod.with_command(once_services_answer("\n".join(lines), role.pod.main["command"]))

    return job._replace(roles=tuple(role._replace(pod=tied(role)) for role in job.roles))


def with_addresses(pod: Pod, hosts: Hosts, network: Network) -> Pod:
    """Return a pod with the addresses of its run's services in the place of their stand-ins."""

    def addresses(found: re.Match[str]) -> str:
        return ",".join(hosts[found[2]][: 1 if found[1] == "host" else None])

    job_name = env_from_field(JOB_VARIABLE, network.job_field)
    return pod._replace(template=with_late_values(pod.template, late_values.HOSTS.pattern, addresses, job_name))
