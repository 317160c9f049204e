"""Kueue's queues. `demand` says what it counts of a job, `cohorts` how much a queue can get, and `flavors` of which."""

from collections.abc import Iterator, Sequence

from mlmanifest.documents.nodes import Map
from mlmanifest.kube.queueing import KUEUE
from mlmanifest.kube.selectors import rules_for, selects
from mlmanifest.quotas import objects
from mlmanifest.quotas.asks import Ask
from mlmanifest.quotas.gate import Gate, Holder, Meter, Refusal, Usage
from mlmanifest.quotas.kueue.cohorts import Cohorts
from mlmanifest.quotas.kueue.demand import invalid_pods, needs_of, workloads_of
from mlmanifest.quotas.kueue.flavors import FlavorChooser
from mlmanifest.quotas.objects import CLUSTER_QUEUE, LOCAL_QUEUE, Quotas, name_of, namespace_of, origin
from mlmanifest.quotas.unseen import NOT_LISTED, UnseenQueue, absent

_OWN_NAME = "kubernetes.io/metadata.name"


def home_of(ask: Ask, quotas: Quotas) -> str:
    """Return the namespace of a job's LocalQueue if only one has it, as the job can then run in no other."""
    queue = ask.ticket.queue if ask.ticket and ask.ticket.scheduler == KUEUE else None
    places = {namespace_of(item) for item in quotas.all(LOCAL_QUEUE) if name_of(item) == queue}
    return places.pop() if len(places) == 1 else ""


class KueueQueue(Gate):
    """A LocalQueue, with the ClusterQueue that it draws on."""

    keeper = KUEUE

    def __init__(self, quotas: Quotas, local: Map, cluster_queue: Map, namespace: str) -> None:
        self.quotas, self.local, self.item, self.namespace = quotas, local, cluster_queue, namespace
        self.name, self.title = name_of(local), f"the queue '{name_of(local)}'"
        self.spec, self.cohorts = cluster_queue["spec"], quotas.derived(Cohorts)
        self.flavors = FlavorChooser(quotas, cluster_queue, self.title)
        self.is_live = quotas.is_live(cluster_queue)
        self.keeps_order = self.spec.get("queueingStrategy") == "StrictFIFO"
        self.waiting = cluster_queue.child("status").get("pendingWorkloads", 0) if self.is_live else None

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}".lstrip("/")

    @property
    def line(self) -> str:
        return name_of(self.item)

    @classmethod
    def named(cls, quotas: Quotas, name: str, namespace: str) -> Gate:
        local = {name_of(item): item for item in quotas.within(LOCAL_QUEUE, namespace)}
        refusal = None
        if name in local:
            drawn_on = local[name]["spec"]["clusterQueue"]
            if found := quotas.get(CLUSTER_QUEUE, drawn_on):
                return cls(quotas, local[name], found, namespace)
            if quotas.all(CLUSTER_QUEUE):
                at = origin(local[name]["spec"].where("clusterQueue"))
                message = f"the queue '{name}' draws on '{drawn_on}' ({at}), and there is no such ClusterQueue"
                refusal = Refusal(message, "have it created, or name another queue", doubt=NOT_LISTED)
        elif namespace and quotas.all(LOCAL_QUEUE):
            is_certain = local and name not in (quotas.cluster.queues.names or ())
            refusal = absent(name, f"in the namespace '{namespace}'", list(local), "" if is_certain else NOT_LISTED)
        return UnseenQueue(KUEUE, name, refusal if quotas.is_whole else None)

    def essentials(self, ask: Ask) -> list[Ask]:
        """Return the pods of one Workload. Each replica of a server is one, and a Job may say that fewer will do."""
        if ask.lifetime == "service":
            return [ask.with_pods(pods.times(pods.least) for pods in ask.working)]
        fewest = ask.ticket and ask.ticket.fewest
        return [ask.with_pods(pods.times(min(fewest or pods.pods, pods.pods)) for pods in ask.working)]

    def charge(self, ask: Ask, used: Usage) -> Usage | Refusal:
        found = self._obstacle() or invalid_pods(ask, self.quotas, self.namespace) or self._assigned(ask, used)
        if isinstance(found, Refusal) and not found.doubt and ask.ticket and ask.ticket.is_off_as_shipped:
            is_known = self.quotas.cluster.queues.features is not None
            return found if is_known else found._replace(doubt="if Kueue manages this kind of job")
        return found

    def _assigned(self, ask: Ask, used: Usage, *, may_borrow: bool = True) -> Usage | Refusal:
        one = self.essentials(ask)[0] if ask.lifetime == "service" else ask
        needs = needs_of(one.working, self.quotas, self.namespace)
        charged = Usage()
        for _ in range(workloads_of(ask)):
            if isinstance(found := self.flavors.assign(ask, needs, used + charged, may_borrow=may_borrow), Refusal):
                return found
            charged += found
        return charged

    def _obstacle(self) -> Refusal | None:
        """Return why the queue takes no job of this namespace at all."""
        for spec in (self.local["spec"], self.spec):
            if spec.get("stopPolicy", "None") != "None":
                message = f"{self.title} is stopped by stopPolicy: {spec['stopPolicy']}"
                return Refusal(f"{message} ({origin(spec.where('stopPolicy'))})", "have its owner lift that")
        if not self._takes_namespace():
            why = "selects other namespaces" if "namespaceSelector" in self.spec else "has no namespaceSelector"
            message = f"{self.title} takes no job of this namespace, as its ClusterQueue {why}"
            fix = "have its owner open it to the namespace; namespaceSelector: {} takes all"
            return Refusal(f"{message} ({origin(self.spec.where('namespaceSelector'))})", fix)
        return self.flavors.missing()

    def _takes_namespace(self) -> bool:
        """Return whether the ClusterQueue may select the namespace. Without its object, only its name is known."""
        if (selector := self.spec.get("namespaceSelector")) is None or not self.namespace:
            return selector is not None
        rules = [*rules_for(selector.get("matchLabels", {})), *selector.get("matchExpressions", ())]
        known = self.quotas.get(objects.NAMESPACE, self.namespace)
        labels = {**(known["metadata"].child("labels") if known else {}), _OWN_NAME: self.namespace}
        return selects({"matchExpressions": [rule for rule in rules if known or rule["key"] == _OWN_NAME]}, labels)

    def borrowing(self, ask: Ask) -> Refusal | None:
        found = self._assigned(ask, Usage(), may_borrow=False)
        return found if isinstance(found, Refusal) else None

    def siblings(self) -> Iterator[Gate]:
        others = (name_of(item) for item in self.quotas.within(LOCAL_QUEUE, self.namespace) if item is not self.local)
        return (
            gate for name in others if isinstance(gate := self.named(self.quotas, name, self.namespace), KueueQueue)
        )

    def meters(self, used: Usage) -> Iterator[Meter]:
        for account, share in self.cohorts.shares_of(name_of(self.item)).items():
            if self.flavors.counts_gpus(account.resource):
                yield Meter(
                    account, share.nominal, self.cohorts.free(account, Usage()), self.cohorts.free(account, used)
                )

    def live_usage(self) -> Usage:
        return self.cohorts.live_usage

    def priority_of(self, ask: Ask) -> int | None:
        return self.quotas.priority_of(ask.ticket and ask.ticket.priority, objects.KUEUE_PRIORITY, objects.PRIORITY)

    def may_preempt(self, ask: Ask, holder: Holder, used: Usage) -> bool:
        """Return whether the ClusterQueue's policies let it stop a holder, as they do without fair sharing."""
        policies, own, name = self.spec.child("preemption"), self.priority_of(ask), name_of(self.item)
        is_lower = own is not None and holder.priority is not None and holder.priority < own
        beyond = policies.child("borrowWithinCohort")
        may_while_borrowing = beyond.get("policy", "Never") != "Never"
        held = [account for account in holder.usage if account.keeper == KUEUE]
        if any(account.name == name for account in held):
            is_allowed = may_while_borrowing or not self.borrowing(ask)
            return is_allowed and is_lower and policies.get("withinClusterQueue", "Never") != "Never"
        policy = policies.get("reclaimWithinCohort", "Never")
        borrows = any(self.cohorts.borrows_beside(account, name, used) for account in held)
        if not borrows or policy == "Never" or not (is_lower or policy == "Any"):
            return False
        is_below = (
            may_while_borrowing and is_lower and (holder.priority or 0) <= beyond.get("maxPriorityThreshold", 2**31)
        )
        own_use = Usage({account: size for account, size in used.items() if account.name == name})
        return is_below or not isinstance(self._assigned(ask, own_use, may_borrow=False), Refusal)

    def preemption_order(self, holder: Holder) -> tuple[bool, int]:
        """Return a key that puts the jobs of other queues first, and then those of the lowest priority."""
        return any(account[:2] == (KUEUE, self.line) for account in holder.usage), holder.priority or 0

    def waiting_ahead(self, ask: Ask, waiting: Sequence[Holder], gone: Sequence[Holder]) -> int:
        own = self.priority_of(ask) or 0
        passed = [*gone, *(holder for holder in waiting if (holder.priority or 0) < own)]
        return max((self.waiting or 0) - sum(holder.waits_in == self.line for holder in passed), 0)
