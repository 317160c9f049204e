"""Every diagnostic code. A code keeps its number and meaning for good."""

from collections.abc import Iterable
from enum import Enum
from typing import Literal

Severity = Literal["error", "warning", "note"]


class Code(Enum):
    def __init__(self, number: int, severity: Severity, explanation: str, family: int | None = None) -> None:
        self.id = f"MLM{number}"
        self.severity: Severity = severity
        self.explanation = explanation
        self.family = f"MLM{family or number}"
        """The code that accepts this one and those like it all at once. Most codes are their own family."""

    @property
    def title(self) -> str:
        return self.name.lower().replace("_", "-")

    # Loading
    UNREADABLE = 101, "error", "A path does not exist or cannot be read."
    NOT_TEXT = (
        102,
        "error",
        "The file is not UTF-8, UTF-16 or UTF-32 text, or a value holds a character that no container can be "
        "given (NUL, or half of a surrogate pair).",
    )
    SYNTAX = 103, "error", "The file is not valid YAML or JSON. The position is where the parser stopped."
    CURLY_QUOTES = (
        104,
        "error",
        "Word processors and chat tools turn straight quotes into curly ones. JSON refuses them, and YAML "
        "would keep them as part of the value.",
    )
    DUPLICATE_KEY = (
        105,
        "error",
        "A map has the same key twice, or in two spellings. Most tools silently keep one of the values.",
    )
    OVER_LIMIT = 106, "error", "The input is larger than one of the stated limits (docs/reference/limits.md)."
    CHART_TEMPLATE = (
        107,
        "error",
        "A chart's Go template is broken, uses a construct outside the supported subset, or prints a value "
        "that neither values.yaml nor the params option gives.",
    )
    NO_SPEC = (
        108,
        "error",
        "There is nothing to render. Empty output would tell a GitOps tool to delete everything, so it is "
        "never passed off as success.",
    )
    UNKNOWN_FORMAT = 109, "error", "The document has the shape of none of the formats that are read."
    REFUSED_FORMAT = 110, "error", "The format is known, but has no faithful Kubernetes form offline."
    INPUT_IGNORED = (
        111,
        "error",
        "git ignores a file that the render would read, or from which a run was rendered. No other clone has it, so "
        "the next one would replace or delete the run, and the file's content may be a secret.",
    )
    DUMP_AS_SPEC = (
        112,
        "error",
        "A dump of the cluster would be read as a spec. Its copy of a job would go on after the job's own spec is "
        "deleted or retired.",
    )

    # Reading a spec
    UNKNOWN_KEY = (
        201,
        "warning",
        "An MLApp, Submarine or Ray file has a key that its format does not define. It has no effect.",
    )
    UNKNOWN_FIELD = (
        202,
        "error",
        "Options, a profile, a project file or a Kubernetes object has a field that does not exist.",
    )
    BAD_VALUE = 203, "error", "A value has the wrong type or is outside what its field allows."
    MISSING_FIELD = 204, "error", "A value that the workload cannot do without is absent."
    BAD_QUANTITY = (
        205,
        "error",
        "A CPU, memory or storage amount is not a Kubernetes quantity, or cannot be what was meant. Memory "
        "units are Ki, Mi, Gi, Ti (powers of 1024) and k, M, G, T (powers of 1000); m means thousandths.",
    )
    VALUE_REPAIRED = 206, "warning", "A value was invalid as written, and was read in its one plausible sense."
    NAME_REPAIRED = (
        207,
        "warning",
        "A name was made a DNS label: lower-case letters, digits and hyphens, starting with a letter.",
    )
    DUPLICATE_NAME = 208, "error", "Two tasks, roles, volumes, mounts or environments share a name or path."
    UNDEFINED_NAME = 209, "error", "A volume, task, role or template is named but not defined."
    SEVERAL_TASKS = (
        210,
        "warning",
        "MLApp tasks were launched one at a time and are often alternatives or steps. Applied together they "
        "all start at once. Choose with the tasks option or --task.",
    )
    TASKS_NOT_CHOSEN = (
        211,
        "error",
        "Output that is synced unattended must say which MLApp tasks to start. Set the tasks option to a "
        "list, or to all.",
    )
    HOSTED_FEATURE = (
        212,
        "warning",
        "The spec relies on something that the Kuberlab or Submarine server provided and a cluster does not.",
    )
    UNDEFINED_VARIABLE = (
        213,
        "warning",
        "A command uses a variable that the pod will not have. The shell turns it into empty text, so "
        "$DATA_DIR/x becomes /x.",
    )
    NO_EFFECT = 214, "warning", "A field or option is valid, but does nothing where it stands."
    PARAMETER = 215, "error", "A parameter is missing, undeclared, or swept without being used."
    PLACEHOLDER_KEPT = 216, "warning", "Text that looks like a placeholder cannot be filled, and is kept as written."
    ENVIRONMENT_MISSING = (
        217,
        "warning",
        "A Submarine spec names an environment that is not among the inputs. Its own image is used.",
    )
    ASSUMED = 218, "note", "The spec leaves something open, and this is the choice that was made."
    DROPPED = 219, "note", "Part of the input is left out, as it means nothing in a cluster."
    SECRET_NEEDED = (
        220,
        "warning",
        "A credential or a masked value became a reference to a Secret. Create the Secret before applying: "
        "pods cannot start without it.",
    )
    CREDENTIAL = (
        221,
        "error",
        "A value has the shape or the name of a real credential, and the output is meant for Git. Keep it in a Secret, "
        "refer to it with the secrets option, and rotate it if it was ever committed.",
    )
    SECRET_LIKE = 222, "warning", "A variable or a flag is named like a secret and has a literal value."
    FORBIDDEN_KIND = (
        223,
        "error",
        "Secrets are never emitted, as they must not reach Git. Nor are Namespaces: pruning one deletes "
        "every volume in it.",
    )
    FIELD_REPAIRED = 224, "note", "An imported job had a field in a place or spelling that today's CRD refuses."
    GITOPS_HAZARD = 225, "warning", "It is never reported. In ignore, it accepts all of MLM244 to MLM246."
    RAY_CODE_LOST = (
        226,
        "warning",
        "A Ray job's code was on the submitter's disk, or in the memory of its old cluster (gcs://). The "
        "reference is removed, so the code must come from an archive, the image or a mount.",
    )
    RAY_TOO_OLD = 227, "warning", "KubeRay cannot submit jobs to Ray 1.x, nor probe its pods."
    VOLUME_NOT_KEPT = 228, "warning", "A volume has no source, so its content is lost with each pod."
    TEMPLATE_DEFAULTS = (
        229,
        "warning",
        "A Submarine template that no submission names runs with its defaults, also when its last submission is "
        "deleted. Say run: 1 if that is meant, and done: true if it is not.",
    )
    EDIT_STARTS_NO_RUN = (
        235,
        "note",
        "A job depends on a ConfigMap or a parameter that is not in its name. An edit of it starts no new run.",
    )
    DATA_UNGUARDED = 236, "warning", "An object holds data, and its own annotations let a GitOps tool delete it."
    FILES_REFUSED = (
        237,
        "error",
        "An Experiment's files cannot be mounted: they are too much for a ConfigMap, or lie outside the repository.",
    )
    REVISION_MOVES = 238, "note", "The code's revision is not a commit, so ranks and retries may see different code."
    STEPS = 239, "error", "Jobs wait for each other in a circle, or for a job that they cannot watch."
    DONE_OUT_OF_TURN = (
        240,
        "warning",
        "A step is done with no hash, and one before it is not. If an edit runs the earlier step again, the later one "
        "does not follow.",
    )
    VALUE_NOT_TEXT = (
        241,
        "error",
        "A value would not arrive as it is written. At its place in the command no quoting keeps the shell from "
        "altering or executing it, or it holds the text that stands for a schedule's tick.",
    )
    BARE_DURATION = (
        242,
        "warning",
        "A deadline or a grace period is a small number with no unit. That means seconds, and was probably meant as "
        "minutes or hours.",
    )
    SCHEDULE_UNBOUNDED = (
        243,
        "warning",
        "A scheduled job has no deadline. Ticks do not overlap, so one that hangs or stays Pending holds back all "
        "later ones.",
    )
    DELETES_ITSELF = (
        244,
        "warning",
        "Printed output keeps a TTL, which deletes the finished job. A GitOps tool would then run it again.",
        225,
    )
    SUSPEND_IN_GIT = (
        245,
        "warning",
        "A job has a suspend field. Each sync sets it back, against Kueue and against whoever resumes the job.",
        225,
    )
    FORCED_SYNC = 246, "warning", "A job has Argo CD's Force=true, so a sync may delete it and run it again.", 225
    RETIRED_JOB_EDITED = (
        247,
        "warning",
        "A job that is done or dropped was edited, itself or through its Defaults, its files or a step before it. It "
        "stays retired, so nothing starts. mlmanifest rerun runs it as it is now.",
    )
    NO_STEP_CHOSEN = 248, "warning", "The option tasks is empty, so none of the steps is rendered."
    RANGE_IN_SWEEP = 249, "warning", "A sweep's one value looks like a range. That is one job, and an array is many."
    REPLACE_FAILS = (
        250,
        "warning",
        "A Job has Argo CD's Replace=true. Kubernetes refuses to replace a Job, so each sync after the first fails.",
    )
    VALUE_UNKNOWN = (
        251,
        "note",
        "A file that is only checked has a placeholder, such as ${IMAGE}. Only what holds for any value is reported.",
    )

    # Placing on a cluster
    PROFILE = 301, "error", "A profile cannot be found, extends itself, or contradicts itself."
    UNKNOWN_GPU = 302, "error", "The profile defines no such GPU type. A guessed selector would never match."
    UNKNOWN_QUEUE = 303, "error", "The profile lists no such queue or priority. The job would wait for ever."
    UNKNOWN_PLACE = 304, "error", "The profile defines no such store, node pool or topology, or no spot nodes."
    CLAIM_UNFILLED = (
        305,
        "warning",
        "A hosted dataset, model or bucket became an empty claim. Fill it, or map it to existing storage in "
        "the profile.",
    )
    NOT_IN_PROFILE = 306, "warning", "It is never reported. In ignore, it accepts all of MLM318 to MLM321."
    OPTION_CONFLICT = 307, "error", "An option cannot apply to this job, or to this cluster."
    UNKNOWN_RUNTIME = 308, "error", "The profile lists no such training runtime. Trainer would refuse the TrainJob."
    NO_WORKFLOWS = (
        309,
        "error",
        "Steps, and schedules of anything but one batch Job, are run by Argo Workflows. The profile does not say that "
        "the cluster has it.",
    )
    NOTHING_TO_DERIVE = (
        310,
        "error",
        "The dump given to mlmanifest profile has no nodes, or not the namespace asked for.",
    )
    PROFILE_IN_DOUBT = (
        311,
        "warning",
        "The dump leaves open something that its profile must say. The profile has a comment that starts with "
        "Check at that place.",
    )
    PROFILE_ASSUMED = (
        312,
        "note",
        "No profile was chosen, and the default one selects a label that many clusters lack. Choosing any profile, "
        "generic too, ends the note.",
    )
    PART_OF_A_NODE = (
        313,
        "warning",
        "A pod takes only some of a node's devices, where that strands the others or leaves its own unconnected.",
    )
    TOPOLOGY_NOT_KEPT = (
        314,
        "warning",
        "The scheduler places the parts of this job one by one. Each stays within one rack, or whatever the topology "
        "is, but they may get different ones.",
    )
    FIRST_POD_CHOOSES = (
        315,
        "note",
        "The topology is kept by pod affinity. The pods follow the first one, which does not look for room for them.",
    )
    TAINT_NOT_TOLERATED = (
        316,
        "warning",
        "A pod selects the nodes of a GPU type or pool by itself, and lacks a toleration that the profile gives for "
        "them. It stays Pending, unless the cluster adds that toleration.",
    )
    NO_NODE_FITS = (
        317,
        "warning",
        "By the profile, no node is both open to the pod and large enough. It stays Pending, unless the cluster starts "
        "other nodes or adds a toleration.",
    )
    POOL_NOT_LISTED = (
        318,
        "warning",
        "The spec names a node pool and the profile has none, so the pod may run on any node.",
        306,
    )
    QUEUE_UNCHECKED = (
        319,
        "warning",
        "The job has a queue and the profile has no scheduler, so it is taken for one of Kueue's, unchecked.",
        306,
    )
    PRIORITY_NOT_LISTED = 320, "warning", "A pod names a priority class that the profile does not list.", 306
    GPU_NOT_LISTED = (
        321,
        "warning",
        "A pod asks for a GPU resource that no type of the profile offers, so it would stay Pending.",
        306,
    )
    TOPOLOGY_NOT_PROVISIONED = (
        322,
        "warning",
        "The cluster starts no node for a pod that needs this topology, so the job runs only on nodes that exist.",
    )
    BAD_QUOTA = (
        323,
        "error",
        "A queue, a cohort or a quota contradicts itself or another, so the cluster would not hold to it.",
    )
    RDMA_UNUSED = (
        324,
        "note",
        "A job's pods fill several GPU nodes that have a fast network, and it does not ask for that. NCCL then uses "
        "TCP. `rdma: false` says that this is meant.",
    )

    # Building for a target
    TARGET_REFUSES = 401, "error", "The chosen target cannot express this job."
    TARGET_DIFFERS = 402, "warning", "It is never reported. In ignore, it accepts all of MLM407 to MLM410."
    HELPER_NOT_STOPPED = (
        403,
        "warning",
        "One batch Job cannot end another, so a parameter server or permanent role keeps its resources after "
        "the work is done. The jobset target stops it.",
    )
    TARGET_CHOICE = 404, "note", "This is how the job was expressed on the chosen target."
    RESTARTS_APART = (
        405,
        "note",
        "The job's pods restart one by one, with no barrier, so ranks that come back may miss each other. The targets "
        "jobset and trainer-v2 restart the whole job.",
    )
    LOST_WITH_SPOT_NODE = (
        406,
        "warning",
        "The job runs on spot nodes, and will fail or hang when one is taken away. It needs retries, or a target "
        "that restarts all its pods together.",
    )
    NO_GANG = (
        407,
        "warning",
        "The scheduler does not start the job's pods together, so some may hold GPUs while others wait.",
        402,
    )
    NOT_CARRIED_OVER = (
        408,
        "warning",
        "A setting of the spec has no equal on the chosen target, and is dropped or changed.",
        402,
    )
    OLD_POD_NAME = (
        409,
        "warning",
        "A pod counts on a label or a pod name of Training Operator, which the chosen target does not give it.",
        402,
    )
    ENDS_WITH_LEAD = 410, "warning", "An MLApp task ends with its leading role, whichever roles are permanent.", 402
    QUEUE_NOT_ENFORCED = (
        411,
        "warning",
        "Kueue does not manage this kind, so the job would start at once, outside its quota.",
    )
    PLUGIN_OFF = 412, "warning", "Volcano ignores what the job asks for, unless its scheduler has a certain plugin."
    WORKFLOWS_FILL_SLOTS = (
        413,
        "warning",
        "So many Workflows wait for other Workflows that they can take all of Argo's slots, and then none ends.",
    )
    STEP_TOO_LARGE = (
        414,
        "warning",
        "Argo passes a job of this size through a ConfigMap, which its controller may not create as it ships.",
    )
    DELETED_BY_OPERATOR = (
        415,
        "error",
        "The cluster's KubeRay deletes a RayJob that has ended, so a GitOps tool would run it again for ever.",
    )
    SERVER_NOT_QUEUED = (
        416,
        "note",
        "The directory has this server outside Kueue's queues. It stays so, since it could be left without quota.",
    )

    # Verifying
    KUBERNETES_RULE = (
        501,
        "error",
        "Kubernetes would refuse this. Inside a custom resource that happens only when the operator creates "
        "the pod, long after a successful apply.",
    )
    OPERATOR_RULE = 502, "error", "The job's operator or its webhook would refuse it, or could never finish it."
    POD_TOO_LARGE = 503, "error", "No node of the profile's type can hold the pod. It would stay Pending."
    SHM_TOO_LARGE = 504, "error", "Shared memory counts against the memory limit, so it cannot exceed it."
    CLAIM_NOT_SHAREABLE = (
        505,
        "error",
        "A ReadWriteOnce volume attaches to one node. Pods that land elsewhere hang, while their peers hold "
        "their GPUs.",
    )
    OBJECT_CONFLICT = 506, "error", "Two different objects have the same kind, namespace and name."
    UNLIKELY_TO_WORK = 507, "warning", "It is never reported. In ignore, it accepts all of MLM530 to MLM558."
    NOT_VERIFIED = 508, "note", "An object passes through unchecked, or a TrainJob's runtime is not among the inputs."
    NEVER_ENDS = 509, "warning", "As it is written, the job can restart for ever, or never be seen to end."
    NEVER_RETRIES = 510, "warning", "The job asks for retries, but its first crash will fail it."
    PODS_LEFT_RUNNING = 511, "warning", "After the job has ended or failed, some of its pods keep running."
    NAME_SHARED = (
        512,
        "warning",
        "Two specs, swept values or stores come out under one name, and so share a file, a folder or a claim.",
    )
    CLAIM_SHARED = 513, "error", "Two different buckets, datasets or models would be read from one claim."
    TOO_LARGE_TO_APPLY = (
        514,
        "warning",
        "A client-side apply keeps a copy of the object in its annotations, which may hold 256 KiB. Only a "
        "server-side apply takes a larger object.",
    )
    TOO_LARGE_TO_STORE = 515, "error", "The object is larger than the API server and etcd take by default."
    CRD_REFUSES = (
        520,
        "error",
        "By the CRDs that the profile names, the cluster would refuse the object or drop one of its fields. Either "
        "the object has a slip, or the cluster's operator is older than the object needs.",
    )
    WRONG_SLICE = (
        521,
        "error",
        "A TPU slice needs one pod on each of its hosts, with all of that host's chips. Any other job is refused by "
        "GKE, stays Pending, or hangs while it holds the chips.",
    )
    PASSED_BUT_WRONG = 522, "warning", "It is never reported. A fault in an object that passes through is an error."
    NO_SUCH_KIND = (
        523,
        "warning",
        "The kind or the apiVersion is a slip for those of a job, so no cluster takes the object. Under --adopt this "
        "is the error MLM501.",
    )
    KUSTOMIZATION_IGNORED = (
        524,
        "warning",
        "An adopted job lies beside a kustomization, or is listed by one. mlmanifest does not apply it, so the output "
        "may have another name, namespace or image than the job that runs today, and would start beside it.",
    )
    CRD_DEPRECATES = (
        525,
        "warning",
        "The cluster still serves this version of the kind, but its CRD marks it as deprecated.",
    )
    NO_QUEUE = (
        530,
        "warning",
        "The job names no queue, so it escapes the quotas or waits in a queue that does not exist.",
        507,
    )
    QUEUE_NOT_READ = 531, "warning", "A queue is named where the job's scheduler does not take it from.", 507
    OTHER_SCHEDULER = (
        532,
        "warning",
        "A pod names another scheduler than the job's, and so leaves its queue, its quota and its gang.",
        507,
    )
    PRIORITY_OVERRULED = 533, "warning", "A label gives the job another priority than the option does.", 507
    TOPOLOGY_IGNORES_CLAIMS = (
        534,
        "warning",
        "Kueue does not count GPUs by DRA when it chooses a rack, and may choose a full one.",
        507,
    )
    GANG_SIZE = (
        535,
        "warning",
        "The gang is smaller than the job needs, or larger than the pods that can exist at its start.",
        507,
    )
    SMALL_SHARED_MEMORY = (
        536,
        "warning",
        "A GPU pod has the default 64 MB of /dev/shm, which is too little for data loaders and NCCL.",
        507,
    )
    SHARED_MEMORY_CAPPED = (
        537,
        "warning",
        "A volume in memory is larger than the pod's memory limit, at which Kubernetes caps it.",
        507,
    )
    NO_PODS = 538, "warning", "The job has no pods or no processes, so nothing would run.", 507
    ZERO_DEADLINE = 539, "warning", "A deadline of 0 fails the job as soon as it starts.", 507
    FIELD_OVERRULED = (
        540,
        "warning",
        "The operator ignores a field, or replaces it with another of the same object.",
        507,
    )
    MAY_BE_REFUSED = (
        541,
        "warning",
        "Only some clusters accept this. It depends on a feature gate, a range of ports or an unseen runtime.",
        507,
    )
    RENDEZVOUS = 542, "warning", "A PyTorch job's roles and elastic policy do not let all of its pods meet.", 507
    PEERS_UNRESOLVED = (
        543,
        "warning",
        "A pod on the host's network does not use the cluster's DNS, and so cannot find its peers.",
        507,
    )
    NO_LAUNCHER = 544, "warning", "A TrainJob passes a script to no command. Trainer does not add torchrun.", 507
    PORTS_CLASH = (
        545,
        "warning",
        "Training Operator copies a container's ports into a Service, where each needs its own name and number.",
        507,
    )
    RAY_TOKEN = 546, "warning", "This Ray does not start without a token, and the job gives it none.", 507
    RAY_HEAD_MEMORY = 547, "warning", "Ray's head has less memory than its own processes need.", 507
    SSH_HOME = (
        548,
        "warning",
        "An MPI pod does not run as root, and does not say in which home ssh looks for its keys.",
        507,
    )
    SLICE_APART = (
        549,
        "warning",
        "The pods of a TPU slice may land on different slices, or are not told of each other.",
        507,
    )
    CLAIM_ON_ONE_NODE = (
        550,
        "warning",
        "Several pods mount a claim that only one node can, so they take turns or must share a node.",
        507,
    )
    RARE_VOLUME = (
        551,
        "warning",
        "A volume is of a type that is not checked, and that many clusters have no driver for.",
        507,
    )
    MOUNT_HIDES_IMAGE = 552, "warning", "A mount hides the image's own programs and libraries.", 507
    UNOFFERED_RESOURCE = (
        553,
        "warning",
        "The job asks for a resource that nothing offers, so it would wait for ever.",
        507,
    )
    IMPOSSIBLE_SECRET = 554, "warning", "An image pull secret has a name that no Secret can have.", 507
    REPEATED_VARIABLE = (
        555,
        "warning",
        "A container has a variable twice. The last one counts, and a server-side apply fails.",
        507,
    )
    EMPTY_KEY = 556, "warning", "A key has no value, which deletes an inherited one, or asks for nothing.", 507
    SEARCH_PATH_LOST = (
        557,
        "warning",
        "A variable such as PATH refers to itself. Values are not expanded, so the image's own is lost.",
        507,
    )
    OUTSIDE_THE_CLONE = (
        558,
        "warning",
        "A mount's subPath lies outside the folder into which its repository is cloned.",
        507,
    )
    BEYOND_QUEUE = (
        560,
        "error",
        "The job's queue cannot admit it even on an idle cluster. It would wait for ever, and under StrictFIFO so "
        "would every job behind it.",
    )
    BEYOND_NAMESPACE = (
        561,
        "error",
        "A ResourceQuota or a LimitRange refuses some of the job's pods even in an empty namespace. Those that it "
        "takes hold their GPUs while they wait for the others.",
    )
    BEYOND_CLUSTER = 562, "error", "The job needs more GPUs of a type than the cluster has, and no autoscaler adds any."
    MAY_BE_BEYOND_QUEUE = (
        563,
        "warning",
        "The job's queue cannot admit it, unless a setting or an object that is not among the quotas lifts that.",
    )
    MAY_BE_BEYOND_NAMESPACE = (
        564,
        "warning",
        "A ResourceQuota or a LimitRange refuses a pod with no size, unless a controller gives it one.",
    )
    MAY_BE_BEYOND_CLUSTER = (
        565,
        "warning",
        "The job needs more GPUs of a type than the cluster has. Only an autoscaler could make room for it.",
    )
    PARTLY_ADMITTED = (
        566,
        "warning",
        "Not all the replicas of a server, or all the pods of a job that can do with fewer, fit a quota at once.",
    )
    ONLY_BY_BORROWING = (
        567,
        "note",
        "The job is larger than its queue's own quota. It starts only while others leave theirs unused, and they may "
        "take it back.",
    )
    CROWDED_OUT = (
        568,
        "warning",
        "The job fits an idle cluster, but not beside what the same project keeps there: its servers, the pods in "
        "which its steps wait, or its other objects.",
    )
    NO_LONGER_FITS = (
        569,
        "warning",
        "A run or a server that the directory already has does not fit the profile's nodes or quotas. For a new one "
        "this is an error.",
    )
    RAY_VERSIONS_DIFFER = (
        570,
        "warning",
        "The pods of one Ray cluster, or its runtime env, have different versions of Ray or Python, which Ray refuses.",
    )
    GPU_NODE_WITHOUT_GPU = (
        571,
        "warning",
        "A job selects GPU nodes and trains or serves a model there, but no pod asks for a GPU, so it gets none.",
    )
    DOWNLOAD_OFF_VOLUME = (
        572,
        "warning",
        "A model is downloaded to the container's own disk while a volume stands unused. Each start downloads it "
        "again, and a large one gets the pod evicted.",
    )
    TICKS_OVERLAP = (
        573,
        "warning",
        "A CronJob with GPUs starts a job at each tick, whether or not the last has ended, so slow ones pile up.",
    )

    # Directories and projects
    FOREIGN_FILE = 601, "error", "A file that mlmanifest did not write is in the way. It is never overwritten."
    WOULD_RESTART = (
        602,
        "error",
        "A new namespace or target makes new objects: every run starts again, finished ones too, and claims "
        "start empty. A change that would take a run apart, start a template's defaults, exceed maxDeletes, overwrite "
        "a file that cannot be read, or replace a run together with an upgrade is refused as well. Pass --restart if "
        "that is meant.",
    )
    CLAIM_IMMUTABLE = (
        603,
        "error",
        "A claim's class and access modes are fixed, and its size can only grow. The sync would fail.",
    )
    WRITE_FAILED = 604, "error", "The output could not be written. The directory is still usable."
    USAGE = 605, "error", "The flags, project file, plugin configuration or installation cannot be used as they are."
    FILE_NOT_LISTED = (
        606,
        "warning",
        "The output directory holds a manifest that mlmanifest did not write. kustomization.yaml does not "
        "list it, so it is not applied, and is pruned if it was applied before.",
    )
    OUTPUT_KEPT = 607, "note", "The directory also holds the output of specs that were not rendered this time."
    GIT_FAILED = 608, "error", "git could not say which files it ignores, or show a directory at the given ref."
    SPEC_UNSEEN = (
        609,
        "error",
        "This checkout does not show an input as git has it: a submodule is not checked out or is behind, a sparse "
        "checkout hides it, or git would commit other content. Or the spec of a run may not have been deleted: a "
        "broken link hides it, or it is no longer read as a spec.",
    )
    RENDERED_TWICE = 610, "warning", "One project lies inside the paths of another, so both render its specs."
    BASE_AHEAD = 611, "warning", "The git ref of a plan has moved on since this branch left it."
    OUTPUT_UNSEEN = (
        612,
        "error",
        "The repository has files in the output directory that this checkout does not show, so nothing can tell "
        "which runs a render would delete or start again.",
    )
    OUTPUT_MOVED = (
        613,
        "warning",
        "An output directory has moved since the git ref of a plan. The plan holds only if the tool that syncs it "
        "follows the move.",
    )
    STRAY_FILE = (
        614,
        "warning",
        "A folder of generated manifests holds one that mlmanifest did not write. With no kustomization.yaml it is "
        "applied, and no render updates or removes it.",
    )
    STALE_WAIT = (
        615,
        "warning",
        "A step's Workflow is created once, so it goes on waiting for a job that a new target replaces. If its turn "
        "has not come, it fails. If it has, it does not run again with the job before it.",
    )
    OUTPUT_DAMAGED = (
        616,
        "warning",
        "A rendered file cannot be read, nor taken from the last commit. The plan lacks the runs that it held.",
    )

    # Live state and retiring
    NOT_A_JOB = (
        620,
        "warning",
        "An entry of done, dropped or reruns names none of the spec's jobs. If it is misspelt, the job that was meant "
        "is emitted and runs.",
    )
    BAD_DUMP = (
        621,
        "error",
        "The file given to --live or profile is not the whole output of kubectl get -o json or -o yaml.",
    )
    STATE_UNKNOWN = (
        622,
        "warning",
        "The dump does not show how some runs stand. It may be of another kind, namespace or cluster, so they count "
        "as not ended.",
    )
    WOULD_RUN_AGAIN = (
        623,
        "warning",
        "A finished run is still in the directory. A rebuilt cluster, or a sync after its object is deleted, starts "
        "it again. mlmanifest retire takes it out.",
    )
    NO_SUCH_RUN = 624, "error", "A name given to a command fits no job of the project, or fits several."
    CANNOT_RETIRE = (
        625,
        "error",
        "retire, cancel or rerun cannot edit a spec so that only the given runs change. No file was changed, and the "
        "fix says what to write by hand.",
    )
    NEWER_RUN = (
        626,
        "error",
        "An entry of done or dropped was written for another run of the job than the directory has, as after a merge. "
        "It never takes that run out, not even with --restart.",
    )
    RETIRED_JOB_LOST = (
        627,
        "error",
        "An entry of done or dropped names a job that the spec no longer has, and the spec has a new job. That may be "
        "the retired job under another name, which must not start by itself.",
    )
    UNRENDERED_EDIT = (
        628,
        "error",
        "retire, cancel and rerun change only the runs that they are given. The directory lacks another edit, which "
        "their render would ship with them.",
    )
    WRONG_MOMENT = (
        629,
        "error",
        "The command does not fit the state of the run: a step still waits for it, it is at work or has succeeded, or "
        "a step that it needs is dropped.",
    )
    WAIT_BROKEN = (
        630,
        "warning",
        "A run is marked done by hand while a later step may still wait for it. That step's Workflow is created "
        "once, so if its turn has not come, it fails.",
    )

    # Trials
    TRIAL_CHOICE = 640, "error", "A trial is one job that ends. The spec has several jobs, or only a server."
    TRIAL_CODE = (
        641,
        "error",
        "Your uncommitted edits cannot reach the trial: they are too large, or your checkout lacks the job's revision.",
    )
    TRIAL_WITHOUT_EDITS = (
        642,
        "warning",
        "The trial runs code as the server has it, and not as you have edited it: no checkout of the repository was "
        "found, or the edits are in a submodule.",
    )
    TRIAL_DIFFERS = 643, "note", "The trial gets, lacks or shares something in another way than the run in Git would."

    # Launching
    CANNOT_START = (
        701,
        "error",
        "The first word of a command is no program: it is a flag, a whole line, or shell syntax where no shell runs.",
    )
    COMMAND_MISREAD = (
        702,
        "warning",
        "The program will not get the arguments that were meant: a variable that nothing fills in, a backslash "
        "that continues no line, or words that are split in the wrong place.",
    )
    PODS_DO_NOT_MEET = (
        703,
        "warning",
        "The launcher's settings disagree with the job's pods. They wait for each other while they hold their "
        "GPUs, or each trains alone and overwrites the others' output.",
    )
    TOO_MANY_PROCESSES = (
        704,
        "warning",
        "The launcher starts more processes than there are GPUs, MPI slots or requested CPUs.",
    )
    IDLE_GPUS = (
        705,
        "warning",
        "The command starts fewer processes than there are GPUs. That is right only for a program that uses "
        "several GPUs by itself.",
    )
    HIDDEN_FAILURE = (
        706,
        "warning",
        "A step can fail while the command still exits with 0, so the run counts as a success and is not retried.",
    )
    ENDLESS_COMMAND = (
        707,
        "warning",
        "The command goes on for ever after its work is done, and the job has no deadline.",
    )
    NOT_LISTENING = (
        708,
        "warning",
        "A server listens on another port or address than the one that is probed and called, so it never counts as up.",
    )
    BEYOND_RAY_CLUSTER = (
        709,
        "warning",
        "A trainer reserves more GPUs or CPUs than the Ray cluster has, or cannot pack them onto its pods. It fails, "
        "or waits for ever while it holds the GPUs.",
    )
    OTHER_SYSTEM = (
        710,
        "warning",
        "The command uses a variable or a program of Slurm, SkyPilot or their like, which a pod does not have.",
    )
    WRONG_INTERFACE = (
        711,
        "warning",
        "A variable names a network interface on which the ranks cannot meet, or in a form that its library refuses.",
    )
    RENDEZVOUS_ADDRESS = (
        712,
        "warning",
        "The address at which the ranks are to meet does not lead to one pod that knows it as its own, so they wait.",
    )

    # The profile's policy
    POD_SECURITY = (
        801,
        "error",
        "The pod breaks the policy's Pod Security level. A namespace that enforces it would store the job, and "
        "never start a pod.",
    )
    POLICY_LABEL = 802, "error", "An object or its pods lack a label that the policy requires."
    POLICY_IMAGE = 803, "error", "An image is from none of the policy's registries, or its name cannot be read."
    POLICY_PINNING = 804, "error", "An image lacks the fixed tag or the digest that the policy requires."
    POLICY_GPUS = 805, "error", "A job can grow to more GPUs than the policy allows, or they cannot be counted."
    POLICY_DEADLINE = 806, "error", "A job has no deadline that would stop it, and the policy requires one."
    POLICY_SCHEMA = 807, "error", "An object does not satisfy the JSON Schema that the policy gives its kind."
    POLICY_LOOSENED = 808, "error", "A profile's policy allows something that the profile which it extends refuses."
    OPERATOR_UNCONFINED = (
        809,
        "warning",
        "Unless its administrator has set it up otherwise, the controller adds a container that `restricted` refuses. "
        "Training Operator does so for PyTorch workers, and the Master then waits for them and holds its GPUs.",
    )
    MEMORY_NOT_LOCKED = (
        810,
        "warning",
        "Pod Security refuses the capability IPC_LOCK, so `rdma` leaves it out. RDMA then works only on nodes "
        "that do not limit locked memory.",
    )
    POLICY_BLIND = (
        811,
        "error",
        "An object that passes through starts pods that the policy cannot see: its kind has no pod template, or a "
        "Workflow fills in a manifest or a patch only when it runs.",
    )
    NO_VOLUME_GROUP = (
        812,
        "warning",
        "Under `restricted` the pod is not root. It gets no `fsGroup` through which to write to its own claim, because "
        "Kubernetes would give that group the files of its other volumes too.",
    )
    KEYS_OF_ROOT = (
        813,
        "warning",
        "Under `restricted` an adopted MPIJob does not run as root, but its ssh keys are mounted into root's home. "
        "The launcher then cannot reach its workers.",
    )

    # In the cluster, as `status` reports it.
    WAITING_FOR_QUOTA = 901, "note", "The run waits in a queue whose quota others hold. It starts when that is free."
    NEVER_ADMITTED = (
        902,
        "warning",
        "The queue cannot admit the run even when it is empty: the run asks for more than it can have, or the queue is "
        "missing, stopped or closed to this namespace.",
    )
    PREEMPTED = (
        903,
        "note",
        "The run had to make room for another. It goes on when there is room, if it may be retried.",
    )
    PODS_REFUSED = (
        904,
        "warning",
        "The API server refuses some or all of the run's pods, for a ResourceQuota, a LimitRange, Pod Security or a "
        "missing ServiceAccount. The job shows only an event, and the pods that exist hold their GPUs.",
    )
    UNSCHEDULABLE = 905, "warning", "No node takes a pod: those that match it are busy or too small, or none matches."
    CLAIM_UNBOUND = 906, "warning", "A claim that a pod mounts does not exist, has no volume, or cannot be attached."
    IMAGE_PULL = 907, "warning", "The node cannot pull an image. The pod holds its GPUs while it tries again."
    MISSING_SECRET = 908, "warning", "A Secret or one of its keys is missing. The pod holds its GPUs while it waits."
    MISSING_CONFIG = 909, "warning", "A ConfigMap or one of its keys is missing. The pod holds its GPUs while it waits."
    NOT_STARTED = (
        910,
        "warning",
        "The program never started: it is not in the image, an init container such as the clone failed, or the node or "
        "the operator refused the job.",
    )
    OUT_OF_MEMORY = 911, "warning", "The kernel killed a process, as its container had reached its limit of memory."
    EVICTED = 912, "warning", "A pod lost its node, was drained from it, or filled more of its disk than it may."
    CRASHED = 913, "warning", "The program ended with a status other than 0. `status JOB` shows its last words."
    RESTARTING = 914, "note", "An attempt has failed, and the next has not yet started all its pods."
    DEADLINE = 915, "warning", "The run was stopped at its deadline. Its pods and their logs went with it."
    STEP_FAILED = 916, "note", "A step does not start, because one that it needs has failed."
    CAUSE_UNKNOWN = (
        917,
        "note",
        "The dump does not show why the run waits or has failed. It may lack pods, events or Workloads, and "
        "events last only an hour.",
    )


def with_families(ids: Iterable[str]) -> set[str]:
    """Return the codes that a list of `ignore` accepts: those that it names, and the members of those families."""
    named = set(ids)
    return named | {code.id for code in Code if code.family in named} if named else named
