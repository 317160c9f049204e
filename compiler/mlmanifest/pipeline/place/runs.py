"""What the pods of a run get without asking: against harm from the rest of a cluster, and to tell why they failed."""

from mlmanifest.documents.data import dig, texts_in
from mlmanifest.model import Job, Pod, Role, in_main
from mlmanifest.model.profile import Profile
from mlmanifest.schedulers import SCHEDULERS


def with_run_defaults(pod: Pod, job: Job, profile: Profile) -> Pod:
    """Return a run's pod with the profile's annotations for runs, and without the variables of other Services.

    A Service called vllm would set VLLM_PORT to an address, on which vLLM fails.
    """
    own = dig(pod.template, "metadata", "annotations") or {}
    if notes := profile.values.child("runAnnotations").without(*own):
        pod = pod.add({"metadata": {"annotations": notes}}, notes.at)
    texts = texts_in([pod.main, job.driver and job.driver.entrypoint, job.files and job.files.texts])
    if job.is_imported or any("_SERVICE_HOST" in text or "_SERVICE_PORT" in text for _, text in texts):
        return pod
    return pod.add({"spec": {"enableServiceLinks": False}}, job.at)


def keeping_last_words(pod: Pod) -> Pod:
    """Return a pod whose status has the end of the log of a container that fails, unless that says otherwise.

    No layer is added, so nothing is blamed on this.
    """
    policy = {"terminationMessagePolicy": "FallbackToLogsOnError"}
    fields = (field for field in ("initContainers", "containers") if field in pod.spec)
    lists = {field: [item | policy | item for item in pod.spec[field]] for field in fields}
    return pod._replace(template=pod.template | {"spec": pod.spec | lists})


def with_some_request(role: Role, scheduler: str | None) -> Role:
    """Return a role whose pod requests something, if its scheduler would otherwise bind it outside its queue."""
    holders = role.pod.spec, *role.pod.containers
    sizes = (dig(holder, "resources", side) for holder in holders for side in ("requests", "limits"))
    if not SCHEDULERS[scheduler].needs_requests or any(sizes):
        return role
    return role._replace(pod=role.pod.add(in_main({"resources": {"requests": {"cpu": "100m"}}}), role.at))
