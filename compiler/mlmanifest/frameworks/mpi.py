"""MPI: a launcher that starts the ranks inside its workers."""

from mlmanifest.frameworks.framework import Framework


class Mpi(Framework):
    name, roles, single_role = "mpi", ("Launcher", "Worker"), "Launcher"
    is_portable = False
    kind, default_workers, has_host_file = "MPIJob", 0, True
