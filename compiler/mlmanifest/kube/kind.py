"""The questions that can be asked of a kind of object. `kinds/` has the answers.

A kind takes and returns plain data, and knows no job, profile or report. Unless a method says that the object is
sound, it may have any shape.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import EACH, FieldPath, Json, dig, without_value
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.observed import ObservedKind
from mlmanifest.kube.pod_sets import PodPlace, PodSet
from mlmanifest.kube.queueing import Queueing
from mlmanifest.kube.status import Ending, Health, RunState

Lifetime = Literal["run", "schedule", "service", "none"]
DEADLINE = "activeDeadlineSeconds"
FOR_EVER = 2**31 - 1
"""The longest time to live that a field can hold, in seconds. It is 68 years."""
USE_JOBSET = advice(
    "use the target jobset or trainer-v2, which restart all pods together",
    by_hand="make it a JobSet or a TrainJob, which restart all pods together",
)
SET_RETRIES = advice("set the option retries to 3 or more", by_hand="allow it 3 or more restarts")


class SliceGroup(NamedTuple):
    """The pods that GKE tells of each other, and which must therefore make up one TPU slice."""

    pods: int
    field: str
    """The words by which a message names the field that sets the number of pods."""
    may_straddle: Finding | None = None
    """The warning to give if nothing keeps the group on one slice."""


class Parts(NamedTuple):
    """The objects that a controller makes of a job, and whose status says more than the job's."""

    kind: "Kind"
    label: str
    """The label that has the job's name on each of them."""


class KustomizeFields(NamedTuple):
    """What kustomize must be told of a kind besides its pod templates, as paths in its own notation."""

    references: Mapping[str, Sequence[str]] = {}
    """The fields that refer to another object, keyed by the kind of that object."""
    pod_patches: Sequence[str] = ()
    """The fields that hold parts of pod templates, which have references but take no labels."""
    images: Sequence[str] = ()
    """The fields outside pod templates that name an image."""


class Kind(ObservedKind):
    """A kind of object. The answers here suit one that makes no pods."""

    name: str
    """The value of `kind` in an object."""
    api_version: str
    """The value of `apiVersion` in an object, which is the group and the version that we know."""
    older_versions: tuple[str, ...] = ()
    """The earlier values of `apiVersion` that clusters still serve."""
    alias = ""
    """The kind's key in the table, if another project has a kind of the same name."""
    lifetime: Lifetime = "none"
    """What creating an object starts: a job that ends, jobs at set times, pods that stay, or nothing."""
    is_known = True
    """Whether the kind has a row in the table of kinds."""
    schema_file: str | None = "kubernetes.json"
    """The file of `schemas/` that has the kind's schema, if one has. This one is generated."""
    added_in = 1
    """The edition of the table in which the kind was added. Each release that adds kinds starts a new one."""
    comes_first = False
    """Whether an object is written before the job of its file, which cannot start without it."""
    holds_data = False
    """Whether deleting an object loses data, so that a sync must never prune it."""
    is_pod_group = False
    """Whether an object makes a gang of the pods of one job. It holds quota from the moment that it exists."""
    keeps_spelling = False
    """Whether an object that passes through keeps its quantities as they were written."""
    refuses_edits = False
    """Whether the cluster refuses most edits of an object that exists."""
    has_default_lifetime = False
    """Whether clusters commonly fill in `lifetime_field` where it is absent."""
    lifetime_field: FieldPath | None = None
    """The field of the seconds after which an object that has ended is deleted, if the kind has one."""
    is_runtime = False
    """Whether an object only describes pods, which other objects start."""
    takes_runtime = False
    """Whether an object's pods are described by a runtime."""
    sizes_others = False
    """Whether an object decides how many pods or GPUs another object can have."""
    ticks: "Kind | None" = None
    """The kind of the objects that this kind creates on its schedule, if it has one."""
    job_path: tuple[str, ...] = ()
    """The path of the map that has the job's metadata and spec. It is empty unless a template holds them."""
    workflow_path: tuple[str, ...] | None = None
    """The path of the Argo Workflow spec that has an object's tasks, or None if the kind has none."""
    pod_places: tuple[PodPlace, ...] = ()
    """The places at which an object has its pod templates."""
    queueing: Mapping[str, Queueing] = {}
    """The way in which each scheduler takes the kind, by the scheduler's name. One that is absent does not take it."""
    ending: Ending | None = None
    """The conditions by which an Argo Workflow tells that a job has ended. Every kind of run needs them."""
    ends_through: "Kind | None" = None
    """The kind to watch for a job's end, if its controller makes an object of that kind with the same name."""
    made_of: Parts | None = None
    """The parts that a dump must show to tell a job that runs from one whose pods all wait."""
    health: Health | None = None
    """The checks by which Argo CD and Flux judge an object, or None if they need none from us."""
    kustomize = KustomizeFields()
    """The fields that kustomize must be told of, besides the pod templates."""
    takes_repeated_variables = False
    """Whether a variable that a container lists twice is only a warning, since the API server lets it pass."""

    @property
    def key(self) -> str:
        """Return the kind's name in the table of kinds and among the schemas."""
        return self.alias or self.name

    @property
    def group(self) -> str:
        """Return the kind's API group, which is empty for the core group."""
        return self.api_version.rpartition("/")[0]

    @property
    def is_built_in(self) -> bool:
        """Return whether Kubernetes itself has the kind. The group of a custom one has a dot."""
        return self.is_known and "." not in self.group

    @property
    def resource(self) -> str:
        """Return the name by which kubectl lists the kind, in all its versions."""
        return f"{self.name.lower()}s.{self.group}"

    @property
    def dumped_resources(self) -> list[str]:
        """Return the resources that a dump must list to show how an object of this kind stands."""
        return [kind.resource for kind in (self, self.ticks, self.made_of and self.made_of.kind) if kind]

    @property
    def is_run(self) -> bool:
        """Return whether creating an object of this kind starts one job that ends."""
        return self.lifetime == "run"

    @property
    def is_schedule(self) -> bool:
        """Return whether an object of this kind starts jobs at set times."""
        return self.lifetime == "schedule"

    @property
    def starts_jobs(self) -> bool:
        """Return whether an object of this kind starts a job that ends, at once or on a schedule."""
        return self.lifetime in ("run", "schedule")

    def pod_sets(self, data: Json) -> list[PodSet]:
        """Return the pod templates that are written in the object."""
        return [pods for place in self.pod_places for pods in place.pod_sets_in(data)]

    def started_pods(self, data: Json, related: Sequence[Json]) -> list[PodSet]:
        """Return the pods that creating the object starts. `related` are the objects that it may refer to."""
        return [] if self.is_runtime else self.pod_sets(data)

    def admitted_pods(self, data: Json, related: Sequence[Json]) -> list[PodSet]:
        """Return the pods that a quota is charged for. They include those that the controller adds."""
        return self.started_pods(data, related)

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        """Return how many of these pods must run together with the others for any work to be done."""
        return pods.pods

    def pod_seconds(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int | None:
        """Return the most seconds that these pods can run in sum, over all attempts, or None if nothing ends them."""
        return None

    def waiting_pods(self, data: Json) -> int:
        """Return how many of its pods do nothing but wait, for as long as earlier runs take."""
        return 0

    def pod_revision(self, data: Json) -> object:
        """Return the parts of the object whose edit makes its controller replace the pods."""
        return [pods.template for pods in self.pod_sets(data)]

    def start_to_await(self, data: Json) -> Ending | None:
        """Return how to tell that the object of `ends_through` exists, if its later absence means a failure."""
        return None

    def lacks_related(self, data: Json, related: Sequence[Json]) -> bool:
        """Return whether the object's pods are described in another object that is not among `related`."""
        return False

    def most_pods(self, data: Json, template: FieldPath, related: Sequence[Json]) -> int | Finding:
        """Return the most pods that there can be at once of the template at that path, or why that is unknown."""
        pods = next((pods for pods in self.pod_sets(data) if pods.path == template), None)
        return self.uncountable if pods is None else max(pods.pods, self.scaled_to(data, related))

    @property
    def uncountable(self) -> Finding:
        """Return the reason to give for pods that stand where the kind is not known to have any."""
        reason = f"it is not known how many pods this {self.name} starts"
        return Finding((), reason, "use a kind with a fixed number of pods")

    def scaled_to(self, data: Json, related: Sequence[Json]) -> int:
        """Return the most replicas that an autoscaler among `related` gives the object, or 0 if none does."""
        own = self.name, dig(data, "metadata", "name")
        specs = (item.get("spec") for item in related)
        scalers = (spec for spec in specs if tuple(dig(spec, "scaleTargetRef", key) for key in ("kind", "name")) == own)
        return greatest(*(dig(spec, "maxReplicas") for spec in scalers))

    def is_worth_checking(self, data: Json, devices: Devices) -> bool:
        """Return whether an object that lies in a repository is ML work, or describes the pods of some."""
        return self.is_runtime

    def defaults(self, data: Json) -> Json:
        """Return the object with what its CRD and its webhook fill in. It is judged so, and never printed so."""
        return data

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterable[Finding]:
        """Yield what the operator refuses or would do wrong, names included. The object is sound, with defaults."""
        return ()

    def credential_findings(self, data: Json, *, is_generated: bool) -> Iterable[Finding]:
        """Yield the credentials in a sound object's commands and variables that stand outside its pods."""
        return ()

    def queued_pods(self, data: Json, pods: list[PodSet]) -> list[PodSet] | None:
        """Return the pods that Kueue admits as one workload, or None if it takes none of this object."""
        return pods

    def within_tier(self, tier: int | None) -> Json | Finding:
        """Return the patch by which Volcano keeps a job's pods within a tier of the network, or why there is none."""
        return {}

    def least_members(self, data: Json, runtime: Json | None, pods_that_meet: int) -> int | None:
        """Return the size of the object's gang under KAI, or None where KAI gets that right by itself."""
        return None

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None:
        """Return why a sound job would not survive the loss of a node with one of these pods, if it would not.

        `takes_peers` says whether the other pods fail with it, and `is_written` whether a user wrote the object.
        """
        return None

    def pods_end(self, data: Json, pod_spec: Json) -> bool:
        """Return whether these pods are meant to end, so that a deadline applies to them."""
        return self.starts_jobs or pod_spec.get("restartPolicy") in ("Never", "OnFailure")

    def deadline_findings(self, data: Json, ending: list[tuple[FieldPath, Json]]) -> Iterable[Finding]:
        """Yield a finding if no deadline would stop one of the pods that end, given as their specs with their paths."""
        for path, spec in ending:
            around = (dig(data, *path[:depth]) for depth in range(1, len(path)))
            if not any(map(has_deadline, (spec, dig(data, "spec", "runPolicy"), *around))):
                return [no_deadline("in the spec of each pod")]
        return ()

    def added_pod_findings(self, data: Json, *, is_restricted: bool, needs_labels: bool) -> Iterable[Finding]:
        """Yield how the containers and pods that the operator adds by itself break the policy.

        `is_restricted` says whether the policy demands Pod Security `restricted`, and `needs_labels` whether it demands
        labels.
        """
        return ()

    def self_deletions(self, data: Json) -> list[tuple[FieldPath, str]]:
        """Return each field by which the object deletes itself when it ends, with a word for it."""
        paths = [("spec", "ttlSecondsAfterFinished"), ("spec", "runPolicy", "ttlSecondsAfterFinished")]
        paths.append(("spec", "timeToLiveSeconds"))  # Spark's
        return [(path, path[-1]) for path in paths if dig(data, *path) not in (None, FOR_EVER)]

    def without_self_deletion(self, data: Json, path: FieldPath) -> Json:
        """Return the object changed so that the field at `path`, one of its `self_deletions`, no longer deletes it."""
        return without_value(data, path)

    def self_deletion_fix(self, word: str) -> str:
        """Return the fix to suggest for a field that `self_deletions` gave with that word."""
        return f"remove {word}"

    def state(self, status: Json) -> RunState | None:
        """Return where a job with that status stands, or None for a kind that starts no job."""
        return None

    def kustomize_pod_paths(self, texts: Collection[str]) -> list[str]:
        """Return the paths of the kind's pod templates, for a directory whose files have these texts.

        The paths are in the notation of kustomize, which walks lists by itself.
        """
        paths = ("/".join((*place.holder, place.template_key)) for place in self.pod_places)
        return [path.replace(f"/{EACH}", "") for path in paths]


class WorkloadKind(Kind, ABC):
    """A kind whose objects are checked by themselves. Most can be specs too, and take the options and the profile.

    The abstract methods are described in `Kind`. None of them has an answer that is safe for every kind of job.
    """

    is_adoptable = True
    """Whether a job of this kind is adopted, and so keeps its kind. A kind with a reader of its own is not."""
    can_be_spec = True
    """Whether an object can be rendered as a spec. Otherwise it is only checked, or passes through."""
    framework = "none"
    """The name of the framework that an adopted job of this kind has, as a key of `FRAMEWORKS`."""
    only_scheduler: str | None = None
    """The name of the scheduler that a job always goes to, whichever the profile names, if there is one."""
    deadline_field: FieldPath | None = None
    """The path of the field that takes a job's deadline in seconds, if there is one. It may have one `EACH`."""
    takes_pod_deadline = True
    """Whether a deadline on a job's pods ends the job. An operator may replace such a pod instead."""
    processes_field: FieldPath | None = None
    """The path of the field that takes the processes for each pod. A kind with none refuses `nprocPerNode`."""
    refused_options: Mapping[str, str] = {}
    """The options that cannot apply to the kind, each with what to do instead."""
    count_field = "replicas"
    """The words by which a message names the field that sets the number of pods."""
    roles_are_slices = False
    """Whether each role is on TPU slices of its own. Otherwise the roles make up one slice together."""
    copy_label: str | None = None
    """The label that tells the copies of a job's pods apart, if each copy is placed by itself."""
    first_container_is_main = False
    """Whether a pod's first container is always its main one. Otherwise a sidecar may stand first."""

    @abstractmethod
    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterable[Finding]: ...

    @abstractmethod
    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None: ...

    @abstractmethod
    def state(self, status: Json) -> RunState | None: ...

    @abstractmethod
    def within_tier(self, tier: int | None) -> Json | Finding: ...

    def with_retries(self, data: Json, retries: int) -> tuple[Json, list[Finding]]:
        """Return a sound object with that many more attempts of the whole job, and how it falls short of that.

        A kind that has no answer lists `retries` among its refused options.
        """
        raise NotImplementedError

    def is_worth_checking(self, data: Json, devices: Devices) -> bool:
        return True

    def as_new(self, document: Map) -> Map:
        """Return an exported object without what its controller added, and would refuse in a new one."""
        return document

    def needs_pods(self, data: Json) -> bool:
        """Return whether it is an error for this object to have no pod template."""
        return True

    def later_roles(self, data: Json) -> Collection[str]:
        """Return the roles of a sound object whose pods are made only once others are ready or have ended."""
        return ()

    def is_serving(self, data: Json, pods: PodSet) -> bool:
        """Return whether these pods of a sound object are not expected to end by themselves, as under `sshd`."""
        return False

    def peers(self, data: Json) -> dict[str, int] | None:
        """Return how many pods of each role work as one, or None if it may have peers that it does not describe."""
        return {pods.role: pods.pods_per_copy for pods in self.pod_sets(data)}

    def pod_variables(self, data: Json) -> dict[str, str | None]:
        """Return the variables that the controller gives the pods, with None for a value that differs among them."""
        return {}

    def slice_group(self, data: Json, pods: PodSet, hosts: int) -> SliceGroup | None:
        """Return the group in which GKE tells these pods of each other, for a TPU slice of that many hosts."""
        return None


def greatest(*counts: Any) -> int:
    """Return the greatest of those values that are whole numbers, or 0."""
    return max((count for count in counts if isinstance(count, int)), default=0)


def deadline_in(holder: Any) -> int:
    """Return the seconds of the deadline that a spec has, or 0 if it has none."""
    return max(greatest(dig(holder, DEADLINE)), 0)


def has_deadline(holder: Any) -> bool:
    return deadline_in(holder) > 0


def no_deadline(where: str) -> Finding:
    """Return the policy's finding for a job with no deadline, which must be written at `where`."""
    by_hand = f"write {DEADLINE} {where}"
    fix = advice(f"set the option deadline, such as 12h; in an object that passes through, {by_hand}", by_hand=by_hand)
    return Finding((), "the policy requires a deadline", fix, Code.POLICY_DEADLINE)


def lost_with_node(why: str, fix: str = SET_RETRIES) -> Finding:
    return Finding((), why, fix, Code.LOST_WITH_SPOT_NODE)


def unconfined(path: FieldPath, what: str, fix: str, code: Code = Code.POD_SECURITY) -> Finding:
    """Return the policy's finding for a container that an operator adds."""
    return Finding(path, f"{what} with no security context, which Pod Security 'restricted' does not allow", fix, code)
