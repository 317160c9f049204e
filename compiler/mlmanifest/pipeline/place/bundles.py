"""Placing everything that one spec asks for."""

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.kube import marks
from mlmanifest.kube.kinds import Json
from mlmanifest.kube.value_formats import seconds
from mlmanifest.model import Bundle, Job, Passthrough, Service
from mlmanifest.model.options import Options
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.place.pods import PodPlacer, Use
from mlmanifest.pipeline.place.queues import scheduling_of
from mlmanifest.pipeline.place.storage import Stores
from mlmanifest.pipeline.place.tensorboard import tensorboard_of

_CLUSTER_SCOPED = frozenset(
    "CustomResourceDefinition PersistentVolume PriorityClass Queue ResourceFlavor RuntimeClass StorageClass "  # noqa: SIM905
    "WorkloadPriorityClass".split()
)


def place(bundle: Bundle, options: Options, profile: Profile, namespace: str | None, report: Report) -> Bundle:
    """`namespace` overrides the spec's, which overrides the profile's."""
    placer = _Placer(bundle, options, profile, namespace, report)
    placed = Bundle(bundle.name, passthrough=[placer.passthrough(item) for item in bundle.passthrough])
    for job in bundle.jobs:
        with report.catching():
            placed.jobs.append(placer.job(job))
    services = list(bundle.services)
    if options.get("tensorboard") not in (None, False) and placed.jobs:
        with report.catching():
            services.append(tensorboard_of(bundle.name, placed.jobs, options))
    for service in services:
        with report.catching():
            placed.services.append(placer.service(service))
    if options.get("done"):
        placed.jobs.clear()
    placed.claims = [claim._replace(namespace=placer.namespace(claim.namespace)) for claim in placer.stores.claims()]
    placed.single_node_claims = placer.stores.single_node_claims
    placer.pods.report_idle_options()
    return placed


class _Placer:
    def __init__(
        self, bundle: Bundle, options: Options, profile: Profile, namespace: str | None, report: Report
    ) -> None:
        self.options, self.profile, self.forced_namespace, self.report = options, profile, namespace, report
        self.stores = Stores(bundle.claims, profile, report)
        self.pods = PodPlacer(bundle.name, profile, self.stores, report)

    def namespace(self, written: str | None) -> str | None:
        return self.forced_namespace or written or self.profile.values.get("namespace")

    def labels(self, written: dict[str, str]) -> dict[str, str]:
        return {**self.profile.values.get("labels", {}), **written, **(self.options.get("labels") or {})}

    def job(self, job: Job) -> Job:
        options, own = self.options, {}
        annotations = job.annotations
        if job.is_create_once:
            own = marks.MANAGED_BY | {marks.JOB_LABEL: job.stem, marks.RUN_LABEL: job.name}
            annotations = annotations | marks.CREATE_ONCE
            if (options.get("run") or 1) > 1:
                annotations[marks.RUN_NUMBER] = str(options.get("run"))
        scheduling = scheduling_of(job, options, self.profile, self.report)
        roles = []
        for role in job.roles:
            # An imported job's own labels never reached its pods, and must not start to.
            written = {} if job.imported else job.labels | (role.labels or {})
            pod_labels = {key: value for key, value in self.labels(written).items() if not key.startswith("kueue.")}
            role = self.pods.place(role, pod_labels | own, job.namespace, Use.of(job), scheduling)
            retries = role.options.get("retries")
            roles.append(role if retries is None else role._replace(retries=retries))
        given = [role.retries or 0 for role in roles if role.options.get("retries") is not None]
        deadline = options.get("deadline")
        return job._replace(
            namespace=self.namespace(job.namespace),
            roles=tuple(roles),
            labels=self.labels(job.labels) | own,
            annotations=annotations,
            settings=_pytorch_settings(job, options),
            retries=max(role.retries or 0 for role in roles) if given else job.retries,
            deadline=seconds(deadline) if deadline else job.deadline,
            scheduling=scheduling,
        )

    def service(self, service: Service) -> Service:
        labels = self.labels(service.labels) | marks.MANAGED_BY | {marks.COMPONENT_LABEL: service.name}
        role = self.pods.place(service.role, labels, service.namespace, Use.SERVICE, None)
        return service._replace(namespace=self.namespace(service.namespace), role=role, labels=labels)

    def passthrough(self, item: Passthrough) -> Passthrough:
        kind, metadata = item.data["kind"], item.data["metadata"]
        namespace = self.namespace(metadata.get("namespace"))
        if not namespace or kind.startswith("Cluster") or kind in _CLUSTER_SCOPED:
            return item
        return item._replace(data=item.data | {"metadata": metadata | {"namespace": namespace}})


def _pytorch_settings(job: Job, options: Options) -> Json:
    settings = job.settings
    for key in ("nprocPerNode", "elastic"):
        if options.get(key) and job.framework != "pytorch":
            fix = "remove it; for an MLApp task, set the option framework: pytorch"
            raise InputError(Code.OPTION_CONFLICT, options.where(key), f"{key} applies only to PyTorch jobs", fix)
    if options.get("nprocPerNode"):
        settings = settings | {"nprocPerNode": options.get("nprocPerNode")}
    if elastic := options.get("elastic"):
        at = options.where("elastic")
        if [role.name for role in job.roles] != ["Worker"]:
            raise InputError(
                Code.OPTION_CONFLICT,
                at,
                "an elastic job has Workers only",
                "remove the Master, and add a Worker for it",
            )
        if not elastic["min"] <= job.pods <= elastic["max"]:
            message = f"the job has {job.pods} workers, outside the range {elastic['min']} to {elastic['max']}"
            raise InputError(Code.OPTION_CONFLICT, at, message, "widen the range, or change replicas")
        policy = {
            "rdzvBackend": "c10d",
            **settings.get("elasticPolicy", {}),
            "minReplicas": elastic["min"],
            "maxReplicas": elastic["max"],
        }
        settings = settings | {"elasticPolicy": policy | elastic.without("min", "max")}
    return settings
