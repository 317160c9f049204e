"""The placing of all the jobs, services, claims and other objects that one spec asks for."""

from collections.abc import Callable

from mlmanifest.cluster import Cluster
from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube import marks
from mlmanifest.model import Bundle, Job, Passthrough, Role, Service
from mlmanifest.model.options import Options
from mlmanifest.model.profile import Profile
from mlmanifest.model.workload import Elastic
from mlmanifest.pipeline.place import own_nodes
from mlmanifest.pipeline.place.adopted import with_adopted_options
from mlmanifest.pipeline.place.open_nodes import with_open_nodes
from mlmanifest.pipeline.place.pods import PodPlacer
from mlmanifest.pipeline.place.queues import QueueChooser, server_label
from mlmanifest.pipeline.place.server_groups import with_workers
from mlmanifest.pipeline.place.slices import in_one_pool
from mlmanifest.pipeline.place.spot import with_spot
from mlmanifest.pipeline.place.storage import Stores
from mlmanifest.pipeline.place.tensorboard import tensorboard_of

_CLUSTER_SCOPED = frozenset(
    "CustomResourceDefinition PersistentVolume PriorityClass Queue ResourceFlavor RuntimeClass StorageClass "  # noqa: SIM905
    "WorkloadPriorityClass".split()
)


def place(
    bundle: Bundle,
    options: Options,
    profile: Profile,
    cluster: Cluster,
    namespace: str | None,
    rendered: Callable[[str], str | None],
    report: Report,
) -> Bundle:
    """Return a bundle with the options and the profile applied, and with retired and skipped jobs moved to `left_out`.

    `namespace` overrides the spec's, which overrides the profile's. `rendered` gives the text that a file of the
    output has so far, if it has any.
    """
    placer = _Placer(bundle, options, profile, cluster, namespace, report)
    placed = Bundle(bundle.name, passthrough=[placer.passthrough(item) for item in bundle.passthrough])
    for job in bundle.jobs:
        with report.catching():
            placed.jobs.append(placer.job(job))
    services = list(bundle.services)
    if options.tensorboard is not None and placed.jobs:
        with report.catching():
            services.append(
                tensorboard_of(bundle.name, placed.jobs, options.tensorboard, options.where(Options.tensorboard))
            )
    for service in services:
        with report.catching():
            placed.services.append(placer.service(service, rendered))
    jobs, placed.jobs = placed.jobs, []
    for job in jobs:
        (placed.jobs if job.is_emitted else placed.left_out).append(job)
    placed.claims = [claim._replace(namespace=placer.namespace(claim.namespace)) for claim in placer.stores.claims()]
    placed.single_node_claims = placer.stores.single_node_claims
    placed.asked_claims = [claim._replace(namespace=placer.namespace(claim.namespace)) for claim in bundle.claims]
    placer.pods.report_idle_options()
    if options.spot and services and not bundle.jobs and all(item.role.options.spot is None for item in services):
        message = "spot has no effect, as at the top level it spares an MLApp's services"
        report.add(Code.NO_EFFECT, options.where(Options.spot), message, "set it for one of them, under roles")
    return placed


class _Placer:
    def __init__(
        self,
        bundle: Bundle,
        options: Options,
        profile: Profile,
        cluster: Cluster,
        namespace: str | None,
        report: Report,
    ) -> None:
        self.options, self.profile, self.forced_namespace, self.report = options, profile, namespace, report
        self.cluster, self.queues = cluster, QueueChooser(profile, cluster, report)
        self.stores = Stores(bundle.claims, profile, report)
        self.pods = PodPlacer(bundle.name, profile, cluster, self.stores, report)

    def namespace(self, written: str | None) -> str | None:
        return self.forced_namespace or written or self.profile.values.get("namespace")

    def labels(self, written: dict[str, str]) -> dict[str, str]:
        return {**self.profile.values.get("labels", {}), **written, **self.options.labels}

    def on_nodes(self, role: Role, job: Job | None) -> Role:
        """Return a placed role on spot nodes or off them, and with the groups of nodes that its size is judged by."""
        cluster, is_steered = self.cluster, bool(role.nodes)
        own_nodes.check_pool(role, cluster)
        role = with_spot(role if is_steered else own_nodes.with_own_nodes(role, cluster), job, self.options, cluster)
        if not is_steered:
            own_nodes.report_taints(role, cluster, self.report)
        return with_open_nodes(own_nodes.with_opened_nodes(role, cluster), cluster, self.report)

    def job(self, job: Job) -> Job:
        options, own = self.options, {}
        annotations = job.annotations
        if job.identity:
            own = marks.MANAGED_BY | {marks.JOB_LABEL: job.stem, marks.RUN_LABEL: job.name}
        if job.is_create_once:
            annotations = annotations | marks.CREATE_ONCE
            if (number := options.with_reruns_of(job.stem).run or 1) > 1:
                annotations[marks.RUN_NUMBER] = str(number)
        scheduling = self.queues.scheduling_of(job, self.namespace(job.namespace), options)
        job = job._replace(scheduling=scheduling, devices=self.profile.devices)
        roles = []
        for role in job.roles:
            # An imported job's own labels never reached its pods, and must not start to.
            written = {} if job.is_imported else job.labels | (role.labels or {})
            pod_labels = marks.without_queue(self.labels(written))
            role = self.pods.place(role, pod_labels | own, job.namespace, job, has_peers=True)
            role = self.on_nodes(role, job)
            self.queues.report_own_scheduling(role, job.scheduling)
            retries = role.options.retries
            roles.append(role if retries is None else role._replace(retries=retries))
        self.queues.report_priority_labels(self.labels(job.labels), job.at, roles, job.scheduling)
        given = [role.retries or 0 for role in roles if role.options.retries is not None]
        job = in_one_pool(job._replace(roles=tuple(roles)))
        job = (
            with_adopted_options(job, options, self.profile, self.report)
            if job.is_adopted
            else _with_processes(job, options)
        )
        return job._replace(
            namespace=self.namespace(job.namespace),
            labels=self.labels(job.labels) | own,
            annotations=annotations,
            retries=max(given, default=options.retries if not roles else job.retries),
            written=job.written._replace(restarts=None) if given else job.written,
            deadline=options.deadline,
            policy=self.profile.policy,
        )

    def service(self, service: Service, rendered: Callable[[str], str | None]) -> Service:
        labels = self.labels(service.labels) | marks.MANAGED_BY | {marks.COMPONENT_LABEL: service.name}
        is_grouped = service.pods_per_replica > 1
        role = self.pods.place(service.role, labels, service.namespace, None, has_peers=is_grouped)
        text = rendered(service.file) if server_label(role, self.cluster) else None
        role, scheduling = self.queues.queued_server(
            self.on_nodes(role, None), self.options, text, is_grouped=is_grouped
        )
        service = service._replace(
            namespace=self.namespace(service.namespace), role=role, labels=labels, scheduling=scheduling
        )
        return with_workers(service) if is_grouped else service

    def passthrough(self, item: Passthrough) -> Passthrough:
        kind, metadata = item.data["kind"], item.data["metadata"]
        namespace = self.namespace(metadata.get("namespace"))
        if not namespace or kind.startswith("Cluster") or kind in _CLUSTER_SCOPED:
            return item
        return item._replace(data=item.data | {"metadata": metadata | {"namespace": namespace}})


def _with_processes(job: Job, options: Options) -> Job:
    if job.framework == "mpi" and not job.is_imported and not options.elastic:
        return job._replace(processes=options.nproc_per_node)  # the slots of a worker
    for option, is_set in ((Options.nproc_per_node, options.nproc_per_node), (Options.elastic, options.elastic)):
        if is_set and not FRAMEWORKS[job.framework].is_elastic:
            fix = "remove it; for an MLApp task, set the option framework: pytorch"
            message = f"{option.key} applies only to PyTorch jobs"
            raise InputError(Code.OPTION_CONFLICT, options.where(option), message, fix)
    job = job._replace(processes=options.nproc_per_node or job.processes)
    ranked = job.without_services
    is_uncounted = any(role.device_processes for role in ranked.roles) and not (job.elastic and job.elastic.processes)
    if is_uncounted and job.processes in ("auto", "gpu"):  # torchrun would count CPUs, or fail for want of CUDA
        job = job._replace(processes=None)
    if (job.has_node_variables or is_uncounted) and FRAMEWORKS[job.framework].is_elastic and not job.processes:
        # Left to itself, torchrun on a pod with no GPU starts a process for each CPU of the node.
        counts = set(map(job.processes_in, ranked.roles))
        job = job._replace(processes=counts.pop() if len(counts) == 1 else None)
    if not (wanted := options.elastic):
        return job
    at, elastic = options.where(Options.elastic), job.elastic or Elastic()
    if [role.name for role in ranked.roles] != ["Worker"]:
        fix = "remove the Master, and add a Worker for it"
        raise InputError(Code.OPTION_CONFLICT, at, "an elastic job has Workers only", fix)
    if not wanted.min <= ranked.pods <= wanted.max:
        message = f"the job has {ranked.pods} workers, outside the range {wanted.min} to {wanted.max}"
        raise InputError(Code.OPTION_CONFLICT, at, message, "widen the range, or change replicas")
    restarts = elastic.max_restarts if wanted.max_restarts is None else wanted.max_restarts
    elastic = elastic._replace(least=wanted.min, most=wanted.max, max_restarts=restarts)
    return job._replace(elastic=elastic._replace(backend=elastic.backend or "c10d"))
