"""Small queues and quotas, and ways to judge a spec by them."""

import yaml

from harness import compiled, save

GPU = "nvidia.com/gpu"
KUEUE = "kueue.x-k8s.io/v1beta2"
SHIPPED_SETTINGS = {"apiVersion": f"config.{KUEUE}", "kind": "Configuration"}
NEVER = ("MLM560", "MLM561", "MLM562", "MLM563", "MLM564", "MLM565")


def kube(version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {"apiVersion": version, "kind": kind, "metadata": metadata, **fields}


def group(flavors):
    """A resource group. `flavors` maps each flavor to its resources, each with a quota or with all its fields."""

    def entries(resources):
        return [
            {"name": name} | (it if isinstance(it, dict) else {"nominalQuota": it}) for name, it in resources.items()
        ]

    covered = list(next(iter(flavors.values())))
    return {"coveredResources": covered, "flavors": [{"name": k, "resources": entries(v)} for k, v in flavors.items()]}


def cluster_queue(name, gpus, **spec):
    """A ClusterQueue of GPUs alone, with a quota of one flavor or with a map of flavors."""
    flavors = gpus if isinstance(gpus, dict) and "nominalQuota" not in gpus else {"any": gpus}
    groups = [group({flavor: {GPU: quota} for flavor, quota in flavors.items()})]
    spec = {"namespaceSelector": {}, "resourceGroups": groups} | spec
    return kube(KUEUE, "ClusterQueue", name, spec={key: value for key, value in spec.items() if value is not None})


def local_queue(name, drawn_on=None, namespace="lab", **spec):
    return kube(KUEUE, "LocalQueue", name, namespace, spec={"clusterQueue": drawn_on or name, **spec})


def queue(name, gpus, **spec):
    return [cluster_queue(name, gpus, **spec), local_queue(name)]


def flavor(name, **spec):
    return kube(KUEUE, "ResourceFlavor", name, spec=spec)


def resource_quota(hard, namespace="lab", name="team", **spec):
    return kube("v1", "ResourceQuota", name, namespace, spec={"hard": hard, **spec})


def limit_range(*limits, namespace="lab"):
    return kube("v1", "LimitRange", "sizes", namespace, spec={"limits": [{"type": "Container"} | it for it in limits]})


def save_profile(folder, objects, scheduler="kueue", **keys):
    """Save a profile for the namespace `lab` that has these quotas, and sends jobs to the queue `research`."""
    if objects:
        save(folder / "quotas/all.yaml", yaml.safe_dump_all(objects, sort_keys=False))
    profile = {"namespace": "lab", "target": "jobset"} | ({"quotas": ["quotas"]} if objects else {})
    profile |= {"scheduler": {"kind": scheduler, "defaultQueue": "research"}} if isinstance(scheduler, str) else {}
    profile |= {"scheduler": scheduler} if isinstance(scheduler, dict) else {}
    return str(save(folder / "profile.yaml", profile | keys))


def verdicts(folder, spec, objects, scheduler="kueue", target=None, **keys):
    """The diagnostics about admission of a spec, which is saved as YAML."""
    profile = save_profile(folder, objects, scheduler, **keys)
    found = compiled(save(folder / "spec.yaml", spec), profile=profile, target=target).diagnostics
    assert all(item.severity != "error" or item.code.startswith("MLM56") for item in found), found
    return [item for item in found if item.code.startswith("MLM56")]
