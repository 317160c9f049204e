"""The leader and the workers of a server whose replicas have several pods each."""

from mlmanifest.documents.data import Json
from mlmanifest.kinds.leader_worker_set import LEADER_ADDRESS, WORKER_INDEX
from mlmanifest.kube.expansion import env_from_field
from mlmanifest.kube.validation.containers import PROBES
from mlmanifest.launchers.servers import flags_for_a_group
from mlmanifest.model import Pod, Service, in_main
from mlmanifest.shell.wrappers import lone_call, with_arguments

_OF_THE_LEADER = ("ports", *PROBES)


def with_workers(service: Service) -> Service:
    """Return a server with workers that are like its leader, but answer no request and so have no probes."""
    role = service.role
    variables = {entry.get("name") for entry in role.pod.main.get("env", ())}

    def member(rank: Json, *, is_leader: bool) -> Pod:
        own = {"NODE_RANK": rank, "MASTER_ADDR": {"value": f"$({LEADER_ADDRESS})"}}
        env = [
            {"value": None} | entry | {"name": prefix + name}
            for name, entry in own.items()
            for prefix in ("", "PET_")
            if prefix + name in variables
        ]
        pod = role.pod.add(in_main({"env": env} | dict.fromkeys(() if is_leader else _OF_THE_LEADER)), role.at)
        call = lone_call(command := pod.main.get("command", []))
        flags = flags_for_a_group(call, is_leader=is_leader) if call and "args" not in pod.main else []
        return pod.with_command(with_arguments(command, flags)) if flags else pod

    leader = role._replace(pod=member({"value": "0"}, is_leader=True))
    workers = member(env_from_field("", f"metadata.labels['{WORKER_INDEX}']"), is_leader=False)
    count = role.replicas * (service.pods_per_replica - 1)
    return service._replace(role=leader, workers=role._replace(pod=workers, replicas=count))
