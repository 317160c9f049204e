"""The variables by which a job's pods find each other and themselves.

Addresses take the job's name from the downward API and leave out the namespace, so they still hold after
kustomize has added a prefix or moved the job.
"""

import json
import re
from collections.abc import Callable
from typing import NamedTuple

from mlmanifest.kube.expansion import env_from_field, literal
from mlmanifest.kube.kinds import FRAMEWORKS, Json
from mlmanifest.model import Job, Pod, Role, in_main

JOB_VARIABLE, INDEX_VARIABLE = "MLM_JOB", "MLM_INDEX"
JOB = f"$({JOB_VARIABLE})"


class Group(NamedTuple):
    """Pods made from one template and counted from 0: a role, two equal roles, or one pod of a role."""

    name: str
    role: Role
    pods: int
    members: tuple[tuple[Role, int], ...]
    """Its roles in order, each with its number of pods in this group."""
    first_rank: int = 0
    first_index: int = 0


class Network(NamedTuple):
    """How a target names pods, and where a pod reads its job's name and its own index."""

    job_field: str
    index_field: str
    host: Callable[[str, int], str]
    """From a group's name and an index."""


class Wiring(NamedTuple):
    values: dict[str, str]
    counters: dict[str, int]
    """Variables that hold the pod's index in its group plus this number."""


def ranked(job: Job) -> list[Role]:
    order = FRAMEWORKS[job.framework].roles if job.framework else ()
    return sorted(job.roles, key=lambda role: (order.index(role.name) if role.name in order else len(order), role.name))


def group_of(role: Role, first_rank: int = 0) -> Group:
    return Group(role.name.lower(), role, role.replicas, ((role, role.replicas),), first_rank, role.first_index)


def hosts_of(groups: list[Group], network: Network) -> dict[str, list[str]]:
    hosts: dict[str, list[str]] = {}
    for group in groups:
        start = 0
        for role, pods in group.members:
            hosts.setdefault(role.name, []).extend(network.host(group.name, start + index) for index in range(pods))
            start += pods
    return hosts


def port_of(job: Job, role: Role) -> int | None:
    framework = FRAMEWORKS.get(job.framework or "")
    if framework is None:
        return role.port
    named = (
        port.get("containerPort") for port in role.pod.main.get("ports", ()) if port.get("name") == framework.port_name
    )
    return next(named, None) or role.port or framework.port


def peer_lists(job: Job, group: Group, hosts: dict[str, list[str]]) -> Wiring:
    """MLApp's contract: `<ROLE>_HOSTS`, `<ROLE>_NODES` and `REPLICA_INDEX`."""
    lists: dict[str, list[str]] = {}
    for role in ranked(job):
        if role.peer_prefix:
            port = port_of(job, role)
            lists.setdefault(f"{role.peer_prefix}_HOSTS", []).extend(hosts[role.name])
            lists.setdefault(f"{role.peer_prefix}_NODES", []).extend(
                f"{host}:{port}" if port else host for host in hosts[role.name]
            )
    return Wiring(
        {name: ",".join(items) for name, items in lists.items()}, {"REPLICA_INDEX": group.first_index} if lists else {}
    )


def operator_variables(job: Job, group: Group, hosts: dict[str, list[str]]) -> Wiring:
    """What Training Operator v1 gives the pods of this framework."""
    return _OPERATOR[job.framework](job, group, hosts) if job.framework else Wiring({}, {})


def _leader(job: Job, hosts: dict[str, list[str]]) -> tuple[str, str]:
    role = next(role for role in ranked(job) if role.replicas)
    return hosts[role.name][0], str(port_of(job, role))


def _pytorch(job: Job, group: Group, hosts: dict[str, list[str]]) -> Wiring:
    elastic = job.settings.get("elasticPolicy")
    processes = str(job.settings.get("nprocPerNode") or (elastic or {}).get("nProcPerNode") or "auto")
    values = {"PYTHONUNBUFFERED": "1", "PET_NPROC_PER_NODE": processes, "PET_NNODES": str(job.pods)}
    if elastic is not None:
        values |= _rendezvous(job, elastic, hosts)
        if "Master" not in hosts:
            return Wiring(values, {})
    host, port = _leader(job, hosts)
    values |= {"MASTER_ADDR": host, "MASTER_PORT": port, "PET_MASTER_ADDR": host, "PET_MASTER_PORT": port}
    values["WORLD_SIZE"] = str(job.pods * (int(processes) if re.fullmatch("[0-9]{1,9}", processes) else 1))
    return Wiring(values, dict.fromkeys(("RANK", "PET_NODE_RANK"), group.first_rank))


def _rendezvous(job: Job, policy: Json, hosts: dict[str, list[str]]) -> dict[str, str]:
    role = ranked(job)[-1] if ranked(job)[-1].replicas else ranked(job)[0]
    least = policy.get("minReplicas") or policy.get("maxReplicas") or role.replicas
    host = literal(policy["rdzvHost"]) if policy.get("rdzvHost") else hosts[role.name][0]
    optional = {
        "PET_RDZV_BACKEND": policy.get("rdzvBackend") or "c10d",
        "PET_MAX_RESTARTS": policy.get("maxRestarts"),
        "PET_RDZV_ID": policy.get("rdzvId"),
        "PET_RDZV_CONF": ",".join(f"{item.get('key')}={item.get('value')}" for item in policy.get("rdzvConf", ()))
        or None,
        "PET_STANDALONE": "" if policy.get("standalone") else None,
    }
    return {
        "PET_NNODES": f"{least}:{policy.get('maxReplicas') or least}",
        "PET_RDZV_ENDPOINT": f"{host}:{policy.get('rdzvPort') or port_of(job, role)}",
        **{name: literal(str(value)) for name, value in optional.items() if value is not None},
    }


def _tensorflow(job: Job, group: Group, hosts: dict[str, list[str]]) -> Wiring:
    if job.pods == 1:
        return Wiring({}, {})
    cluster = {
        role.name.lower(): [f"{host}:{port_of(job, role)}" for host in hosts[role.name]]
        for role in ranked(job)
        if role.replicas
    }
    task = f'{{"type": {json.dumps(group.role.name.lower())}, "index": $({INDEX_VARIABLE})}}'
    return Wiring({"TF_CONFIG": f'{{"cluster": {json.dumps(cluster)}, "task": {task}, "environment": "cloud"}}'}, {})


def _xgboost(job: Job, group: Group, hosts: dict[str, list[str]]) -> Wiring:
    host, port = _leader(job, hosts)
    values = {"PYTHONUNBUFFERED": "1", "MASTER_ADDR": host, "MASTER_PORT": port, "WORLD_SIZE": str(job.pods)}
    if "Worker" in hosts:
        values |= {"WORKER_ADDRS": ",".join(hosts["Worker"]), "WORKER_PORT": str(port_of(job, ranked(job)[-1]))}
    return Wiring(values, {"RANK": group.first_rank})


def _jax(job: Job, group: Group, hosts: dict[str, list[str]]) -> Wiring:
    host, port = _leader(job, hosts)
    values = {
        "PYTHONUNBUFFERED": "1",
        "COORDINATOR_ADDRESS": host,
        "COORDINATOR_PORT": port,
        "NUM_PROCESSES": str(job.pods),
    }
    return Wiring(values, {"PROCESS_ID": group.first_rank})


_OPERATOR = {"pytorch": _pytorch, "tensorflow": _tensorflow, "xgboost": _xgboost, "jax": _jax}


def wired(pod: Pod, group: Group, network: Network, wiring: Wiring, *, everywhere: bool = False) -> Pod:
    """Add the variables ahead of the pod's own, which may refer to them."""
    env = [{"name": name, "value": value} for name, value in wiring.values.items()]
    sums = {}
    for name, offset in wiring.counters.items():
        if group.pods == 1:
            env.append({"name": name, "value": str(offset)})
        elif offset == 0:
            env.append(env_from_field(name, network.index_field))
        else:
            sums[name] = offset
    text = str(env) + (str(pod.containers) if everywhere else "")
    if sums or f"$({INDEX_VARIABLE})" in text:
        env.insert(0, env_from_field(INDEX_VARIABLE, network.index_field))
    if JOB in text:
        env.insert(0, env_from_field(JOB_VARIABLE, network.job_field))
    for container in pod.containers if everywhere else [pod.main]:
        if env and "name" in container:
            pod = pod.add_to("containers", {"name": container["name"], "env": env}, group.role.at, first=True)
    if sums:
        # The downward API has no arithmetic, so a shell adds the offset and then becomes the command.
        exports = " ".join(f"{name}=$(({INDEX_VARIABLE} + {offset}))" for name, offset in sums.items())
        command = ["/bin/sh", "-c", literal(f'export {exports}; exec "$@"'), "sh", *pod.main.get("command", ())]
        pod = pod.add(in_main({"command": command}), group.role.at)
    return pod
