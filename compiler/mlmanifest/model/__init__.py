"""The model of jobs, pods and options, which readers make and targets consume."""

from mlmanifest.model.bundle import Bundle, Claim, Passthrough, Service
from mlmanifest.model.pod import MAIN, Pod, in_main
from mlmanifest.model.workload import Job, Role, Scheduling

__all__ = ["MAIN", "Bundle", "Claim", "Job", "Passthrough", "Pod", "Role", "Scheduling", "Service", "in_main"]
