"""MPI: a launcher that starts the ranks inside its workers."""

from collections.abc import Collection

from mlmanifest.documents.data import dig
from mlmanifest.frameworks.framework import Framework
from mlmanifest.kube.gpus import countable_gpus
from mlmanifest.launchers.site import Site, Slots
from mlmanifest.model import Job, Role


class Mpi(Framework):
    name, roles, single_role = "mpi", ("Launcher", "Worker"), "Launcher"
    is_portable, serving_roles = False, ("Worker",)
    kind, default_workers, has_host_file = "MPIJob", 0, True
    recreates_failed_pods = False

    @property
    def launchers(self) -> Collection[str]:
        return ("mpirun",)

    def launch_site(self, job: Job, role: Role, site: Site) -> Site:
        """The host file lists the workers, and the launcher too if it has GPUs."""
        hosts = [peer for peer in job.roles if peer.replicas and (peer is not role or site.gpus)]
        if role.name != self.single_role or not hosts:
            return site
        gpus = {countable_gpus(peer.pod.main) for peer in hosts}
        slots = Slots(
            sum(peer.replicas for peer in hosts),
            max(dig(job.imported, "spec", "slotsPerWorker") or 1, 1),
            gpus.pop() if len(gpus) == 1 else None,
            "spec.slotsPerWorker" if job.imported else None,
        )
        return site._replace(slots=slots)
