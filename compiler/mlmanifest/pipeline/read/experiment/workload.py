"""The conversion of a filled and conformed Experiment into the model's job or service."""

import posixpath
import re
import shlex

from mlmanifest.diagnostics import Code, InputError, Position
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.nodes import Map
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube import marks
from mlmanifest.kube.expansion import env_literal, literal
from mlmanifest.model import Bundle, Job, Pod, Role, Service, in_main
from mlmanifest.model.options import SIZES, Options
from mlmanifest.model.peers import node_variables
from mlmanifest.model.trial import LocalChanges
from mlmanifest.model.workload import Driver
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.experiment.code import CODE_FOLDER, changes_map, with_changes, with_code
from mlmanifest.pipeline.read.experiment.command import command_in, is_empty, plain_words, words_of
from mlmanifest.pipeline.read.experiment.files import Files
from mlmanifest.pipeline.read.experiment.serve import endpoint_of, served
from mlmanifest.pipeline.read.experiment.shapes import ARRAY, SERVICES, array_of, check_shape, deletes, service_options
from mlmanifest.pipeline.read.ray.job import version_of
from mlmanifest.pipeline.read.ray.size import default_resources


class Workload:
    def __init__(self, document: Map, written: Map, context: Context, files: Files, name: str) -> None:
        """Take the conformed `document`, and `written`, which still has its nulls."""
        self.document, self.written, self.context, self.files, self.name = document, written, context, files, name
        self.framework = context.options.framework or document.get("framework", "pytorch")
        self.nodes: int = document.get("nodes", 1)
        self.command, self.at = command_in(document), document.key_at("kind")
        check_shape(document, self.framework, context.options)

    @property
    def changes(self) -> LocalChanges | None:
        return self.context.local_changes(self.document["code"]) if "code" in self.document else None

    def gets(self, role: str, key: str) -> bool:
        """Return whether a role gets the Experiment's `code` or its `files`. A service may do without."""
        service = dig(self.written, SERVICES, role)
        return key in self.document and not (service and deletes(service, key))

    def job(self) -> Job:
        """Return the job. Its files are part of its identity, but are mounted only once it has a name."""
        document, context = self.document, self.context
        if is_empty(self.command):
            raise InputError(Code.MISSING_FIELD, self.at, "the Experiment has no command", "set command")
        roles = [self.role(name, replicas) for name, replicas in self.sizes().items()]
        services, array = document.child(SERVICES), array_of(document[ARRAY]) if ARRAY in document else None
        roles += (self.service_role(name) for name in sorted(services))
        values = {
            "framework": self.framework,
            "nodes": self.nodes,
            "command": plain_words(self.command) or self.command,
        }
        values |= {"format": "experiment", "code": document.get("code"), "files": self.files.digests}
        values["changes"] = self.changes and self.changes.commit
        values |= {
            ARRAY: array and array.size,
            SERVICES: {name: _hashed(own, self.written[SERVICES][name]) for name, own in services.items()},
        }
        identity = context.identity(values, roles)
        job = Job(self.name, document.get("namespace"), self.at, self.framework, tuple(roles), {}, identity)._replace(
            retries=0,
            fetches_code="code" in document,
            waits_for_all=True,
            has_node_variables=True,
            array=array,
        )
        return self.on_ray(job) if self.framework == "ray" else job

    def with_files(self, job: Job, stem: str, run: str) -> Job:
        """Return the job with its ConfigMaps, which are named after its run, and with the mounts of those."""
        # A schedule outlives its runs, and is edited in place.
        name = f"{stem}-files-{self.files.digest}" if self.context.options.schedule else f"{run}-files"
        roles = tuple(
            role._replace(pod=self.files.mounted_in(role.pod, name)) if self.gets(role.name, "files") else role
            for role in job.roles
        )
        if changes := self.changes:
            at, edits = self.document.key_at("code"), changes_map(changes, f"{run}-changes")
            roles = tuple(
                role._replace(pod=with_changes(role.pod, changes, edits.name, at))
                if self.gets(role.name, "code")
                else role
                for role in roles
            )
            job = job._replace(code_changes=edits)
        return job._replace(roles=roles, files=self.files.config_map(name))

    def sizes(self) -> dict[str, int]:
        framework = FRAMEWORKS[self.framework]
        if self.framework == "mpi":
            return {"Launcher": 1, "Worker": self.nodes}
        if self.framework == "ray" or (framework.single_role and not self.context.options.elastic):
            first, others = framework.roles
            return {first: 1} | ({others: self.nodes - 1} if self.nodes > 1 else {})
        return {"Worker" if framework.roles else "node": self.nodes}

    def role(self, name: str, replicas: int) -> Role:
        document = self.document
        options = self.context.role_options(name, spared=SIZES if name == "Launcher" else ())
        # Ray's pods and MPI's workers wait to be given their work.
        is_idle = self.framework == "ray" or (self.framework, name) == ("mpi", "Worker")
        pod = self.pod(Map(self.at) if is_idle else document, options, self.at, has_code=self.gets(name, "code"))
        count_at = document[ARRAY].where("parallel") if ARRAY in document else document.values_at.get("nodes")
        return Role(name, replicas, pod, self.at, options, count_at=count_at)

    def pod(self, holder: Map, options: Options, at: Position, *, has_code: bool) -> Pod:
        """Return a pod with the command of `holder` if that has one, and with the Experiment's code if `has_code`."""
        container = {} if options.image else {"image": self.context.no_image("the Experiment", at, "image")}
        self.check(options)
        pod = Pod.of(in_main(container), at)
        if command := command_in(holder):
            pod = pod.add(in_main({"command": list(map(literal, words_of(command)))}), holder.where("command"))
        return with_code(pod, self.document["code"], self.context.report) if has_code else pod

    def service_role(self, name: str) -> Role:
        """Return the role of one of the run's services."""
        services = self.document[SERVICES]
        own, at = services[name], services.key_at(name)
        options = service_options(name, services, self.written[SERVICES][name], self.context)
        if is_empty(command_in(own)) and "image" not in own:
            fix = "set its command, or give it an image that starts the service by itself"
            raise InputError(Code.MISSING_FIELD, at, f"the service '{name}' has no command", fix)
        endpoint = endpoint_of(own)
        container: Json = {"ports": [{"name": "http", "containerPort": endpoint.port}]}
        container |= {} if command_in(own) else {"workingDir": None}  # an image's own command counts on its own
        patch = in_main(container) | {"metadata": {"labels": {marks.SERVICE_LABEL: name}}}
        role = Role(
            name,
            own.get("nodes", 1),
            self.pod(own, options, at, has_code=self.gets(name, "code")).add(patch, endpoint.at),
            at,
            options,
        )
        role = self.alone(role, 1, str(options.gpus or 1))
        return role._replace(is_helper=True, endpoint=endpoint, count_at=own.values_at.get("nodes"))

    def check(self, options: Options) -> None:
        mounts = [(CODE_FOLDER, self.document.key_at("code"))] if "code" in self.document else []
        mounts += [(mount.path, mount.at) for mount in self.files.mounts]
        mounts += [(posixpath.normpath(path), options.mounts.key_at(path)) for path in options.mounts]
        first: dict[str, Position] = {}
        for path, at in mounts:
            if path in first:
                message = f"{path} is mounted twice; the other is at {first[path]}"
                raise InputError(Code.DUPLICATE_NAME, at, message, "mount one of them elsewhere, or below the other")
            first[path] = at
        for name, value in options.env.items():
            if name.endswith("PATH") and name.isidentifier() and re.search(rf"\$[({{]?{name}\b", value):
                message = f"values of env arrive as written, so the image's own {name} is lost"
                fix = f"start the command with: export {name}=..."
                self.context.report.add(Code.SEARCH_PATH_LOST, options.env.where(name), message, fix)

    def on_ray(self, job: Job) -> Job:
        """Return the job as a Ray job, with a driver that runs the command and a default size for each pod."""
        head, *workers = (
            role._replace(pod=role.pod.add(in_main({"resources": default_resources(role.options.gpus or 0)}), self.at))
            for role in job.roles
        )
        head, workers = self.alone(head, self.nodes), [role._replace(max_replicas=role.replicas) for role in workers]
        # Ray has a shell of its own, which is strict enough for a single program.
        is_single = isinstance(self.command, str) and set(self.command).isdisjoint("\n;|&")
        entrypoint = str(self.command) if is_single else shlex.join(words_of(self.command))
        driver = Driver(entrypoint, {}, version_of(head, self.context), None, None, None, None)
        return job._replace(
            at=self.document.where("command"), roles=(head, *workers), driver=driver, has_node_variables=False
        )

    def alone(self, role: Role, nodes: int, processes: str | None = None) -> Role:
        """Return a role with the node variables of a pod that runs the command by itself, as rank 0."""
        processes = processes or self.context.options.nproc_per_node or str(role.options.gpus or 1)
        values = node_variables(nodes, processes).values | {"NODE_RANK": "0"}
        if self.framework == "pytorch":
            values |= {f"PET_{name}": value for name, value in values.items()}
        env = [env_literal(name, value) for name, value in values.items()]
        return role._replace(pod=role.pod.add(in_main({"env": env}), self.at))

    def service(self, name: str) -> Bundle:
        """Return the bundle of an Experiment that serves. `name` includes the swept values.

        The ConfigMap's name changes with the files' content, which restarts the pods.
        """
        document, files = self.document, f"{name}-files-{self.files.digest}"
        if self.framework in ("ray", "mpi"):
            message = f"a server's pods stand alone, so it cannot use {self.framework}"
            raise InputError(Code.OPTION_CONFLICT, document.where("framework"), message, "remove framework")
        size = document["serve"].get("podsPerReplica", 1)
        role = self.alone(self.role("server", self.nodes), size)
        role, ports = served(role._replace(pod=self.files.mounted_in(role.pod, files)), document["serve"])
        is_rolling = not (role.options.gpus or role.options.mounts or role.options.patches)
        service = Service(name, document.get("namespace"), role, {}, ports, is_rolling, pods_per_replica=size)
        return Bundle(name, services=[service._replace(files=self.files.config_map(files), is_supervised=True)])


def _hashed(service: Map, written: Map) -> Json:
    """Return what names a run of a service's own keys. Its options count as those of any role do."""
    command = command_in(service)
    values: Json = {"command": plain_words(command) or command or None, "nodes": service.get("nodes", 1)}
    values["without"] = [key for key in ("code", "files") if deletes(written, key)]
    return values | {"port": service["port"], "health": service.get("health")}
