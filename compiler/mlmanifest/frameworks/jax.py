"""JAX: equal processes around a coordinator."""

from mlmanifest.frameworks.framework import Framework
from mlmanifest.model import Job
from mlmanifest.model.peers import Group, Hosts, Wiring


class Jax(Framework):
    name, roles, port = "jax", ("Worker",), 6666
    waits_for_all = fails_together = True
    kind, container, port_name = "JAXJob", "jax", "jaxjob-port"

    def variables(self, job: Job, group: Group, hosts: Hosts) -> Wiring:
        host, port = self.leader(job, hosts)
        values = {"COORDINATOR_ADDRESS": host, "COORDINATOR_PORT": port, "NUM_PROCESSES": str(job.pods)}
        return Wiring({"PYTHONUNBUFFERED": "1", **values}, {"PROCESS_ID": group.first_rank})
