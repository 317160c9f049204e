"""Seeded clusters and jobs, for the comparisons with the real Kueue and the real API server.

Each case has a namespace, queues and flavors of its own, so that all can stand in one cluster and each is idle.
"""

import json
import random
import zlib
from typing import NamedTuple

from harness import ROOT, own, save
from mlmanifest.pipeline import Settings, compile_paths
from mlmanifest.quotas.kueue.demand import needs_of
from quota_objects import (
    GPU,
    KUEUE,
    SHIPPED_SETTINGS,
    flavor,
    group,
    kube,
    limit_range,
    local_queue,
    resource_quota,
    save_profile,
)

KUEUE_SEEDS, TIGHT_SEEDS = range(750), range(600, 750)
KUEUE_VERDICTS = ROOT / "tests/quotas/kueue_verdicts.jsonl"
MODELS, TAINT, RACK = ("a", "b", "c"), {"key": "example.com/reserved", "value": "yes"}, "example.com/rack"
SIZES = {
    "cpu": ("250m", "1", "1500m", "2", "4"),
    "memory": ("512Mi", "1G", "2Gi", "8Gi"),
    "ephemeral-storage": ("1Gi",),
}


class Case(NamedTuple):
    name: str
    objects: list[dict]
    spec: dict
    target: str = "jobset"

    @property
    def digest(self):
        return zlib.crc32(json.dumps(self, sort_keys=True).encode())

    def compiled(self, folder, *, with_quotas=True):
        objects = [*self.objects, SHIPPED_SETTINGS] if with_quotas else []
        profile = save_profile(folder, objects, None, namespace=self.name, target=self.target)
        return compile_paths([str(save(folder / "spec.yaml", self.spec))], Settings(profile))


class Chance(random.Random):
    def has(self, chance):
        return self.random() < chance

    def resources(self, *, has_gpus):
        sides = {"requests": {}, "limits": {GPU: self.choice((1, 2, 4))} if has_gpus else {}}
        for name, sizes in SIZES.items():
            if self.has(0.06 if name == "ephemeral-storage" else 0.85):
                low = self.randrange(len(sizes))
                for side in self.choice((("requests",), ("limits",), ("requests", "limits"), ("requests", "limits"))):
                    sides[side][name] = sizes[self.randrange(low, len(sizes)) if side == "limits" else low]
        return {side: sizes for side, sizes in sides.items() if sizes}

    def pod(self, name, *, has_gpus=True):
        def container(name, *, has_gpus=False):
            return {"name": name, "image": "local/busybox:1", "resources": self.resources(has_gpus=has_gpus)}

        spec = {"restartPolicy": "Never", "containers": [container("main", has_gpus=has_gpus)]}
        spec["containers"] += [container("proxy")] if self.has(0.15) else []
        inits = [container(f"init{n}") | ({"restartPolicy": "Always"} if self.has(0.5) else {}) for n in range(2)]
        spec |= {"initContainers": inits[: self.randint(1, 2)]} if self.has(0.25) else {}
        return spec | ({"runtimeClassName": name} if self.has(0.12) else {})

    def steered(self, spec):
        rule = {"key": "model", "operator": self.choice(("In", "NotIn")), "values": self.sample(MODELS, 2)}
        terms = [{"matchExpressions": [rule]}, *([{"matchExpressions": [rule | {"key": "zone"}]}] * self.has(0.3))]
        required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}}
        spec |= {"nodeSelector": {"model": self.choice(MODELS)}} if self.has(0.2) else {}
        spec |= {"affinity": {"nodeAffinity": required}} if self.has(0.15) else {}
        return spec | (
            {"tolerations": [TAINT | {"effect": self.choice(("NoSchedule", "NoExecute"))}]} if self.has(0.4) else {}
        )

    def limits(self):
        """An item of a LimitRange whose bounds and defaults agree."""
        item = {}
        for name, sizes in SIZES.items():
            picked = sorted(self.choices(range(len(sizes)), k=4))
            for key, index in zip(("min", "defaultRequest", "default", "max"), picked, strict=True):
                if self.has(0.05 if len(sizes) == 1 else 0.15 if key == "min" else 0.4):
                    item.setdefault(key, {})[name] = sizes[index]
        return item


def _job_set(templates, counts, **metadata):
    jobs = [
        {
            "name": f"set{index}",
            "replicas": copies,
            "template": {"spec": {"parallelism": pods, "completions": pods, "template": template}},
        }
        for index, (template, (copies, pods)) in enumerate(zip(templates, counts, strict=True))
    ]
    job = kube("jobset.x-k8s.io/v1alpha2", "JobSet", "job", spec={"replicatedJobs": jobs})
    return job | {"metadata": job["metadata"] | metadata}


def _runtime_class(name):
    return kube(
        "node.k8s.io/v1",
        "RuntimeClass",
        name,
        handler="runc",
        overhead={"podFixed": {"cpu": "250m", "memory": "120Mi"}},
    )


def _quota(chance, resource, *, has_parent):
    unit, suffix = {GPU: (2, ""), "cpu": (12, ""), "memory": (32, "Gi"), "pods": (3, "")}.get(resource, (4, "Gi"))
    steps = chance.choice((0, 1, 2, 2, 3, 4, 4, 6, 8))
    limits = {"borrowingLimit": chance.randint(0, 4), "lendingLimit": chance.randint(0, steps)}
    sizes = {"nominalQuota": steps} | {key: size for key, size in limits.items() if has_parent and chance.has(0.45)}
    return {key: f"{size * unit}{suffix}" for key, size in sizes.items()}


def _queues(chance, name):
    """The flavors, cohorts and ClusterQueues of a case. The first ClusterQueue is the job's."""
    others = [
        r
        for r, odds in (("cpu", 0.95), ("memory", 0.95), ("pods", 0.15), ("ephemeral-storage", 0.4))
        if chance.has(odds)
    ]
    layout = {"gpu": [GPU], "cpu": others} if others and chance.has(0.4) else {"gpu": [GPU, *others]}
    flavors = {key: [f"{name}-{key}{n}" for n in range(chance.randint(1, 3 if key == "gpu" else 2))] for key in layout}
    objects = []
    for index, title in enumerate(title for titles in flavors.values() for title in titles):
        spec = {"nodeLabels": {"model": chance.choice(MODELS)}} if "gpu" in title and chance.has(0.6) else {}
        if chance.has(0.25):
            spec["nodeTaints"] = [TAINT | {"effect": chance.choice(("NoSchedule", "NoExecute", "PreferNoSchedule"))}]
            spec |= {"tolerations": [{"key": TAINT["key"], "operator": "Exists"}]} if chance.has(0.3) else {}
        if index == 1 and chance.has(0.08):
            spec |= {"nodeLabels": {"model": "a"}, "topologyName": name}
            objects.append(kube(KUEUE, "Topology", name, spec={"levels": [{"nodeLabel": "example.com/block"}]}))
        objects += [flavor(title, **spec)] if index == 0 or chance.has(0.98) else []

    def groups(*, has_parent):
        def quotas(key):
            return {resource: _quota(chance, resource, has_parent=has_parent) for resource in layout[key]}

        return [group({title: quotas(key) for title in titles}) for key, titles in flavors.items()]

    cohorts = chance.choice(([], [f"{name}-low"], [f"{name}-low"], [f"{name}-low", f"{name}-top"]))
    for title, parent in zip(cohorts, [*cohorts[1:], None], strict=False):
        spec = {"resourceGroups": groups(has_parent=bool(parent))} if chance.has(0.5) else {}
        objects += [kube(KUEUE, "Cohort", title, spec=spec | ({"parentName": parent} if parent else {}))] * bool(
            spec or parent
        )
    by_team = {"matchLabels": {"team": chance.choice(("ours", "ours", "theirs"))}}
    by_name = {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "In", "values": [name]}]}
    for index in range(chance.randint(1, 3) if cohorts else 1):
        spec = {"resourceGroups": groups(has_parent=bool(cohorts))}
        spec |= {"cohortName": chance.choice(cohorts) if index else cohorts[0]} if cohorts else {}
        spec |= {"namespaceSelector": chance.choice([{}] * 8 + [by_team, by_name])} if chance.has(0.98) else {}
        spec |= {"stopPolicy": "Hold"} if chance.has(0.2 if index else 0.02) else {}
        spec |= {"flavorFungibility": {"whenCanBorrow": "TryNextFlavor"}} if chance.has(0.25) else {}
        spec |= {"queueingStrategy": "StrictFIFO"} if chance.has(0.25) else {}
        objects.append(kube(KUEUE, "ClusterQueue", f"{name}-{index}", spec=spec))
    return objects


def _queued_job(chance, name):
    """A spec that names the queue `research`, and its target."""
    labels, shape = {"kueue.x-k8s.io/queue-name": "research" if chance.has(0.98) else "other"}, chance.random()
    templates = [
        {"spec": chance.steered(chance.pod(name, has_gpus=chance.has(0.85)))} for _ in range(chance.randint(1, 3))
    ]
    if shape < 0.25:
        keys = {"nodes": chance.randint(1, 4), "gpus": chance.choice((1, 2, 4)), "queue": "research"}
        keys |= {key: chance.choice(SIZES[key]) for key in ("cpu", "memory") if chance.has(0.7)}
        keys |= (
            {"framework": "ray", "image": "rayproject/ray:2.50.0", "command": "python a.py"} if chance.has(0.3) else {}
        )
        return own(**keys), chance.choice(("batch", "jobset", "trainer-v2", "kubeflow-v1"))
    if shape < 0.5:
        pods, notes = chance.randint(1, 6), {}
        notes |= {"kueue.x-k8s.io/job-min-parallelism": "2"} if pods > 2 and chance.has(0.3) else {}
        if chance.has(0.08):
            templates[0]["metadata"] = {"annotations": {"kueue.x-k8s.io/podset-required-topology": RACK}}
        spec = {"parallelism": pods, "completions": pods + chance.choice((0, 0, 3)), "template": templates[0]}
        metadata = {"name": "job", "labels": labels, "annotations": notes}
        return kube("batch/v1", "Job", "job", spec=spec) | {"metadata": metadata}, "batch"
    counts = [(chance.randint(1, 2), chance.randint(1, 2)) for _ in templates]
    return _job_set(templates, counts, labels=labels), "jobset"


def _tight_case(chance, name):
    """Several sets of pods that fill several flavors to the brim, so that the order of Kueue's choices decides."""
    sizes = [chance.randint(1, 4) for _ in range(chance.randint(2, 4))]
    quotas = [0] * chance.randint(2, 3)
    for size in sizes:
        quotas[chance.randrange(len(quotas))] += size
    quotas[0] += chance.choice((-1, 0, 0, 0, 1)) if quotas[0] else 0
    flavors = {f"{name}-{index}": {GPU: quota} for index, quota in enumerate(quotas)}
    queue = kube(KUEUE, "ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": [group(flavors)]})
    objects = [kube("v1", "Namespace", name), *map(flavor, flavors), queue, local_queue("research", name, name)]
    main = {"name": "main", "image": "local/busybox:1", "resources": {"limits": {GPU: 1}}}
    templates = [{"spec": {"restartPolicy": "Never", "containers": [main]}}] * len(sizes)
    labels = {"kueue.x-k8s.io/queue-name": "research"}
    return Case(name, objects, _job_set(templates, [(1, size) for size in sizes], labels=labels))


def kueue_case(seed):
    chance, name = Chance(seed), f"k{seed}"
    if seed in TIGHT_SEEDS:
        return _tight_case(chance, name)
    namespace = kube("v1", "Namespace", name)
    namespace["metadata"]["labels"] = {"team": "ours"}
    held = {"stopPolicy": "Hold"} if chance.has(0.02) else {}
    objects = [
        namespace,
        _runtime_class(name),
        *_queues(chance, name),
        local_queue("research", f"{name}-0", name, **held),
    ]
    objects += [limit_range(chance.limits(), namespace=name)] if chance.has(0.2) else []
    return Case(name, objects, *_queued_job(chance, name))


def kueue_demand(compilation):
    """What we count for each set of pods, in nanos and in no order."""
    (ask,) = (item.ask for item in compilation.asks if item.ask.pod_sets)
    needs = needs_of(ask.working, compilation.quotas, ask.namespace)
    totals = (
        {name: size * pods.pods for name, size in each.items() if size} for need in needs for pods, each in need.sets
    )
    return sorted(sorted(total.items()) for total in totals)


def namespace_case(seed):
    chance, name = Chance(seed), f"n{seed}"
    templates = [{"spec": chance.pod(name, has_gpus=chance.has(0.7))} for _ in range(chance.randint(1, 2))]
    for spec in (template["spec"] for template in templates):
        spec |= {"activeDeadlineSeconds": 60} if chance.has(0.3) else {}
        spec |= {"priorityClassName": chance.choice(("high", "low"))} if chance.has(0.4) else {}
        if chance.has(0.1):
            spec.pop("initContainers", None)
            spec["containers"] = [{"name": "main", "image": "local/busybox:1"}]
    objects = [kube("v1", "Namespace", name), _runtime_class(name)]
    if chance.has(0.55):
        items = [chance.limits()]
        items[0] |= (
            {"maxLimitRequestRatio": {"cpu": chance.choice(("1", "2"))}}
            if chance.has(0.15) and not {"min", "max"} <= items[0].keys()
            else {}
        )
        bounds = {"max": {"cpu": "6"}}, {"min": {"memory": "1Gi"}}, {"max": {GPU: 2}}
        items += [{"type": "Pod"} | chance.choice(bounds)] if chance.has(0.25) else []
        objects.append(limit_range(*items, namespace=name))
    for title in ("first", "second")[: chance.choice((0, 1, 1, 1, 2))]:
        hard = {"pods": chance.randint(2, 8), "count/pods": chance.randint(2, 8)}
        hard |= {f"{side}cpu": chance.choice((4, 12, 30)) for side in ("", "requests.", "limits.")}
        hard |= {f"{side}memory": chance.choice(("8Gi", "32Gi", "64G")) for side in ("", "requests.", "limits.")}
        scope, spec = (
            chance.choice(
                (None,) * 5 + ("Terminating", "NotTerminating", "NotBestEffort", "BestEffort", "PriorityClass")
            ),
            {},
        )
        if scope == "PriorityClass":
            operator = chance.choice(("In", "NotIn", "Exists", "DoesNotExist"))
            rule = {"scopeName": scope, "operator": operator} | ({"values": ["high"]} if "In" in operator else {})
            spec = {"scopeSelector": {"matchExpressions": [rule]}}
        elif scope:
            spec = {"scopes": [scope]}
        hard |= {} if scope else {f"{side}ephemeral-storage": "2Gi" for side in ("requests.", "limits.")}
        hard = {key: size for key, size in hard.items() if chance.has(0.16)}
        hard |= {f"{side}{GPU}": chance.choice((2, 6, 12)) for side in ("requests.", "limits.") if chance.has(0.5)}
        objects.append(resource_quota({"pods": 1} if scope == "BestEffort" else hard, name, title, **spec))
    return Case(name, objects, _job_set(templates, [(1, chance.randint(1, 3)) for _ in templates]))
