"""PyTorch: `torch.distributed` and torchrun."""

import re
from collections.abc import Collection, Iterator
from typing import ClassVar

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import Json, dig, present, texts_in
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.frameworks.framework import Framework, TrainerPolicy
from mlmanifest.kube.device_claims import gpus_by_claim
from mlmanifest.kube.expansion import literal
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.quantity import amount
from mlmanifest.kube.value_formats import PROCESSES
from mlmanifest.launchers import PYTHON, TORCH_LAUNCHERS
from mlmanifest.launchers.site import Site
from mlmanifest.model import Job, Role
from mlmanifest.model.peers import Group, Hosts, Wiring
from mlmanifest.model.workload import Elastic
from mlmanifest.shell.programs import call_of
from mlmanifest.shell.tokens import UNKNOWN
from mlmanifest.shell.words import OPAQUE, Word

_TRAINER_PORT = "29500"
_OF_A_GROUP = ("RANK", "WORLD_SIZE")
# torchrun waits 60 s for the rendezvous host, which may still be pulling its image.
_RENDEZVOUS_SETTINGS = {"read_timeout": "600"}
_CHOOSE_PORT = advice(
    "choose the port with the option pod: "
    "{spec: {containers: [{name: main, ports: [{name: pytorchjob-port, containerPort: N}]}]}}",
    by_hand="remove it; a port of the container called pytorchjob-port chooses it",
)


def _listed(settings: dict[str, str]) -> str:
    return ",".join(f"{key}={value}" for key, value in settings.items())


class PyTorch(Framework):
    name, roles, port = "pytorch", ("Master", "Worker"), 23456
    single_role, is_ranked, is_elastic = "Master", True, True
    kind, container, port_name, restart = "PyTorchJob", "pytorch", "pytorchjob-port", "OnFailure"
    fails_together = loads_through_shared_memory = True
    variable_options: ClassVar = {
        **dict.fromkeys(("MASTER_PORT", "PET_MASTER_PORT"), _CHOOSE_PORT),
        **dict.fromkeys(
            ("PET_NNODES", "WORLD_SIZE"),
            advice(
                "remove it; replicas and the option nprocPerNode decide it",
                by_hand="remove it; replicas and spec.nprocPerNode decide it",
            ),
        ),
        "PET_NPROC_PER_NODE": advice("set the option nprocPerNode instead", by_hand="set spec.nprocPerNode instead"),
        "PET_MAX_RESTARTS": advice(
            "set the option elastic.maxRestarts instead", by_hand="set spec.elasticPolicy.maxRestarts instead"
        ),
    }

    def role_findings(self, counts: dict[str, int]) -> Iterator[Finding]:
        yield from super().role_findings(counts)
        if counts.get("Worker") == 0:
            yield refusal(("Worker",), "a PyTorchJob's Worker needs at least 1 replica", "remove the role")

    def job_findings(self, job: Job) -> Iterator[Finding]:
        workers = sum(role.replicas for role in job.roles if role.name == "Worker")
        if (elastic := job.elastic) and workers:
            if workers < job.pods and (most := elastic.most or elastic.least or workers) < job.pods:
                message = f"the rendezvous takes {most} pods, but with the Master there are {job.pods}: one never joins"
                yield Finding(("Master",), message, "remove the Master, and add a Worker for it", Code.RENDEZVOUS)
            if elastic.is_standalone and job.pods > 1:
                message = f"with elasticPolicy.standalone each of the {job.pods} pods meets only itself"
                yield Finding(("Worker",), message, "remove standalone", Code.RENDEZVOUS)

    def grace_variables(self, seconds: int) -> dict[str, str]:
        return {"TORCH_ELASTIC_SHUTDOWN_TIMEOUT": str(seconds)}  # else torchrun kills its workers after 30 s

    def variables(self, job: Job, group: Group, hosts: Hosts) -> Wiring:
        processes = str(job.processes or (job.elastic and job.elastic.processes) or "auto")
        values = {"PYTHONUNBUFFERED": "1", "PET_NPROC_PER_NODE": processes, "PET_NNODES": str(job.pods)}
        first_pod = None
        if job.elastic:
            rendezvous, _, first_pod = self._rendezvous(job, job.elastic, group, hosts)
            values |= rendezvous
            if "Master" not in hosts:
                return Wiring(values, {}, first_pod)
        host, port = self.leader(job, hosts)
        values |= {"MASTER_ADDR": host, "MASTER_PORT": port, "PET_MASTER_ADDR": host, "PET_MASTER_PORT": port}
        values["WORLD_SIZE"] = str(job.pods * (int(processes) if re.fullmatch("[0-9]{1,9}", processes) else 1))
        return Wiring(values, dict.fromkeys(("RANK", "PET_NODE_RANK"), group.first_rank), first_pod)

    def misleading_variables(self, job: Job) -> tuple[str, ...]:
        """Return `RANK` and `WORLD_SIZE` for one pod with room for several processes, unless its text reads them.

        One process would wait for the others, and each process that it starts would take itself for rank 0. torchrun
        sets both anew.
        """
        if job.is_imported or job.pods > 1 or job.elastic or job.processes_in(job.roles[0]) == "1":
            return ()
        main = job.roles[0].pod.main
        command, own = main.get("command", ()), {entry.get("name") for entry in main.get("env", ())}
        if not command or call_of([Word(text) for text in command], OPAQUE).program == "torchrun":
            return ()
        texts = [text for _, text in texts_in([main, job.files.texts if job.files else {}])]
        is_read = any(re.search(r"\$[({]?(RANK|WORLD_SIZE)\b", text) for text in texts)
        return () if is_read or not own.isdisjoint(_OF_A_GROUP) else _OF_A_GROUP

    def _rendezvous(self, job: Job, elastic: Elastic, group: Group, hosts: Hosts) -> Wiring:
        roles = self.ranked(job)
        role = roles[-1] if roles[-1].replicas else roles[0]
        least, backend = elastic.least or elastic.most or role.replicas, elastic.backend or "c10d"
        host = elastic.host or hosts[role.name][0]
        settings = (_RENDEZVOUS_SETTINGS if backend == "c10d" else {}) | dict(elastic.settings)
        optional = {
            "PET_RDZV_BACKEND": backend,
            "PET_MAX_RESTARTS": elastic.max_restarts,
            "PET_RDZV_ID": elastic.id,
            "PET_RDZV_CONF": _listed(settings) or None,
            "PET_STANDALONE": "1" if elastic.is_standalone else None,
        }
        values = {
            "PET_NNODES": f"{least}:{elastic.most or least}",
            "PET_RDZV_ENDPOINT": f"{host}:{elastic.port or self.port_of(role)}",
            **{name: literal(str(value)) for name, value in present(optional).items()},
        }
        # torchrun would decide by one DNS lookup, which fails while the peers' "no such name" is still cached.
        is_host = backend == "c10d" and host == hosts[group.role.name][0]
        return Wiring(values, {}, {"PET_RDZV_CONF": _listed({"is_host": "1"} | settings)} if is_host else None)

    @property
    def launchers(self) -> Collection[str]:
        return (*TORCH_LAUNCHERS, PYTHON)

    def launch_variables(
        self, job: Job, given: dict[str, str], *, by_operator: bool, by_policy: bool
    ) -> dict[str, str]:
        given = given | {"PET_NNODES": UNKNOWN}  # it is the job's own size, so there is nothing to compare
        if by_operator and not job.elastic and all(role.name != "Master" for role in job.roles):
            return {name: given[name] for name in ("PET_NNODES", "PET_NPROC_PER_NODE")}
        if by_policy and given["PET_NPROC_PER_NODE"] == "auto":
            given["PET_NPROC_PER_NODE"] = UNKNOWN  # Trainer counts the CPUs that the pod asks for
        return given

    def launch_site(self, job: Job, role: Role, site: Site) -> Site:
        field = "the option nprocPerNode"
        if job.is_imported and not role.options.nproc_per_node:
            field = "spec.elasticPolicy.nProcPerNode" if job.elastic and job.elastic.processes else "spec.nprocPerNode"
        return site._replace(processes_field=field)

    def with_imported_fields(self, job: Job, spec: Json) -> Job:
        job = job._replace(processes=spec.get("nprocPerNode"))
        if (policy := spec.get("elasticPolicy")) is None:
            return job
        elastic = Elastic(
            *map(policy.get, ("minReplicas", "maxReplicas", "maxRestarts", "nProcPerNode")),
            *map(policy.get, ("rdzvBackend", "rdzvHost", "rdzvPort", "rdzvId")),
        )
        settings = tuple((item.get("key"), item.get("value")) for item in policy.get("rdzvConf", ()))
        is_standalone, has_metrics = bool(policy.get("standalone")), bool(policy.get("metrics"))
        return job._replace(
            elastic=elastic._replace(
                host=elastic.host and literal(elastic.host),
                settings=settings,
                is_standalone=is_standalone,
                has_metrics=has_metrics,
            )
        )

    def operator_fields(self, job: Job, written: Json) -> Json:
        fields: Json = {"nprocPerNode": job.processes}
        if elastic := job.elastic:
            sizes = {"minReplicas": elastic.least, "maxReplicas": elastic.most, "maxRestarts": elastic.max_restarts}
            fields["elasticPolicy"] = written.get("elasticPolicy", {}) | present(
                sizes | {"rdzvBackend": elastic.backend}
            )
        return present(fields)

    def operator_findings(self, spec: Json, pods: list[PodSet]) -> Iterator[Finding]:
        roles, elastic = {pod.role: pod for pod in pods}, spec.get("elasticPolicy")
        workers = roles["Worker"].pods if "Worker" in roles else 0
        if "nprocPerNode" in spec:
            yield from (found.under("spec", "nprocPerNode") for found in PROCESSES.findings(spec["nprocPerNode"]))
        if elastic is None:
            if "Master" not in roles and workers > 1:
                message = "with no Master and no elastic policy, the workers get no ranks and no address to meet at"
                yield Finding(
                    roles["Worker"].path,
                    message,
                    advice(
                        "make one of them the Master, or set the elastic option",
                        by_hand="make one of them the Master, or add an elasticPolicy",
                    ),
                    Code.RENDEZVOUS,
                )
            return
        path = ("spec", "elasticPolicy")
        if not workers:
            yield refusal(path, "an elastic job needs Workers", "add them")
        elif not elastic.get("minReplicas", workers) <= workers <= elastic.get("maxReplicas", workers):
            yield Finding(
                path,
                f"{workers} workers are outside the elastic range",
                "widen the range, or change replicas",
                Code.RENDEZVOUS,
            )
        if "nProcPerNode" in elastic and "nprocPerNode" in spec:
            yield refusal((*path, "nProcPerNode"), "nProcPerNode is refused beside nprocPerNode", "remove it")
        if elastic.get("standalone"):
            message = "the operator gives PET_STANDALONE an empty value, on which torchrun crashes"
            yield Finding(
                (*path, "standalone"),
                message,
                "remove it, and on one pod pass --standalone to torchrun",
                Code.RENDEZVOUS,
            )
        if elastic.get("rdzvConf") == []:
            yield refusal((*path, "rdzvConf"), "an empty rdzvConf crashes the operator", "remove it")

    def trainer_policy(self, job: Job, groups: list[Group]) -> TrainerPolicy | None:
        """Return Trainer's torch policy for the job, or None if the policy cannot describe it.

        The policy knows one pod template, one port, a fixed size and a numeric process count.
        """
        role, processes = groups[0].role, re.fullmatch("auto|([0-9]{1,8})", job.processes or "auto")
        if len(groups) > 1 or len(role.pod.containers) > 1 or job.elastic or self.port_of(role) != self.port:
            return None
        if processes is None or processes[1]:
            return processes and TrainerPolicy("torch", int(processes[1]))
        # Trainer takes only a resource with "gpu" in its name for one, and would start a process for each CPU.
        limits = dig(role.pod.main, "resources", "limits") or {}
        unseen = next(
            (name for name in limits if "gpu" not in name and (job.devices.is_gpu(name) or name == role.gpu_resource)),
            "",
        )
        return TrainerPolicy("torch", amount(limits.get(unseen)).ceiling or gpus_by_claim(role.pod.main) or None)

    def beside_trainer_policy(self, wiring: Wiring) -> Wiring:
        """Return the variables without torchrun's `PET_*`, which the policy sets.

        The plain names stay, since programs that were written for v1 read them too.
        """
        values = {name: value for name, value in wiring.values.items() if not name.startswith("PET_")}
        return Wiring(values | {"MASTER_PORT": _TRAINER_PORT}, {"RANK": 0})
