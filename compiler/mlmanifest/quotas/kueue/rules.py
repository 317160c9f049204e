"""What Kueue's webhooks refuse in a ClusterQueue or a Cohort, as far as it would mislead our arithmetic."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, Position, listing
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.quantity import amount
from mlmanifest.quotas.kueue.cohorts import parent_of
from mlmanifest.quotas.objects import COHORT, name_of, quota_kind_of

_RENAMED = {"v1beta1": {"cohortName": "cohort"}, "v1beta2": {"cohort": "cohortName", "parent": "parentName"}}
"""For each version, the fields that only another one has, with its own names for them."""


def _fault(message: str, fix: str) -> Finding:
    return Finding((), message, fix, Code.BAD_QUOTA)


def queue_findings(item: Map) -> Iterator[tuple[Position, Finding]]:
    version = str(item["apiVersion"]).rpartition("/")[2]
    for wrong, right in _RENAMED.get(version, {}).items():
        if wrong in item["spec"]:
            yield item["spec"].key_at(wrong), _fault(f"{version} has no field {wrong}", f"write {right}")
    covered: set[str] = set()
    for group in item["spec"].get("resourceGroups", ()):
        at, names = group.key_at("coveredResources"), group["coveredResources"]
        if twice := sorted(covered.intersection(names)):
            yield at, _fault(f"{twice[0]} is in an earlier resource group too", "keep it in one")
        covered.update(names)
        for flavor in group["flavors"]:
            if sorted(entry["name"] for entry in flavor["resources"]) != sorted(names):
                message = f"the flavor '{flavor['name']}' has other resources than its group covers"
                yield flavor.key_at("resources"), _fault(message, f"give it one entry for each of: {listing(names)}")
            for entry in flavor["resources"]:
                yield from _limit_findings(entry, item)


def _limit_findings(entry: Map, item: Map) -> Iterator[tuple[Position, Finding]]:
    is_cohort = quota_kind_of(item) is COHORT
    for key in ("borrowingLimit", "lendingLimit"):
        if key in entry and not parent_of(item):
            fix = f"remove it, or set {'parentName' if is_cohort else 'cohortName'}"
            yield entry.key_at(key), _fault(f"{key} needs a cohort", fix)
    if not is_cohort and amount(entry.get("lendingLimit")).nanos > amount(entry["nominalQuota"]).nanos:
        yield entry.where("lendingLimit"), _fault("lendingLimit is above nominalQuota", "lower it")


def circle_findings(items: list[Map]) -> Iterator[tuple[Map, Finding]]:
    """Yield each Cohort that is its own ancestor. Kueue admits nothing in such a tree."""
    cohorts = {name_of(item): item for item in items if quota_kind_of(item) is COHORT}
    for name, item in cohorts.items():
        above = [parent_of(item)]
        while above[-1] in cohorts and above[-1] not in above[:-1]:
            above.append(parent_of(cohorts[above[-1]]))
        if name in above:
            yield item, _fault(f"the cohort '{name}' lies above itself", "break the circle of parentName")
