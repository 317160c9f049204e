"""What a job of a checked repository is judged against: the cluster, and the files around its own."""

import os
from copy import copy

from mlmanifest.checker.files import File, Repository
from mlmanifest.checker.gitops import Sync, sync_of
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import kind_of
from mlmanifest.kube.queueing import KUEUE
from mlmanifest.pipeline.load.quotas import nearest_to
from mlmanifest.pipeline.setup import CompileSetup
from mlmanifest.quotas.objects import Quotas


class Scene:
    """Gives each file of a repository its cluster, its quotas, the objects beside it and the tool that syncs it."""

    def __init__(self, setup: CompileSetup, repository: Repository) -> None:
        cluster = copy(setup.cluster)
        # Nothing gives these jobs the profile's default queue, unless it is the one that Kueue itself fills in.
        if (cluster.queues.scheduler, cluster.queues.default) != (KUEUE, "default"):
            cluster.queues = cluster.queues._replace(default=None)
        self._setup, self._repository = setup._replace(cluster=cluster), repository
        self.kustomizations = repository.kustomizations
        self._companions: dict[str, list[Map]] = {}
        """The objects of the files that hold no job and no server, by their folder."""
        for file in repository.files:
            if not file.jobs and all(kind_of(item).lifetime == "none" for item in file.others):
                self._companions.setdefault(os.path.dirname(file.path), []).extend(file.others)

    def setup_for(self, file: File) -> CompileSetup:
        """Return the setup for one file's jobs, with the quotas nearest to it and the objects that they may name.

        Those are the objects of its own file, and those of its folder whose kind its file does not have.
        """
        setup, profile, kinds = self._setup, self._setup.profile, {str(item.get("kind")) for item in file.others}
        of_folder = self._companions.get(os.path.dirname(file.path), ())
        setup = setup._replace(
            beside=[*file.others, *(item for item in of_folder if str(item.get("kind")) not in kinds)]
        )
        if not self._repository.quotas:
            return setup
        objects = [*profile.quotas, *nearest_to(file.path, self._repository.quotas)]
        return setup._replace(quotas=Quotas(setup.cluster, objects, is_whole=bool(profile.quotas)))

    def sync_of(self, document: Map, file: File) -> Sync | None:
        """Return how Argo CD or Flux applies an object, itself or through a kustomization, if there is a sign of it."""
        paths = [file.path, *(os.path.join(it, "-") for it in self.kustomizations.folders_around(file.path))]
        return sync_of(document, paths, self._repository.syncs)
