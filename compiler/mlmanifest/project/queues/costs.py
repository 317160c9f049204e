"""The most that new work can hold and cost, by its deadlines, its retries and the profile's prices."""

from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from mlmanifest.cluster import Cluster
from mlmanifest.project.queues.work import Order, Work
from mlmanifest.quotas.asks import PodAsk

_HOUR, _MICROS = 3600, 10**6


class Budget(NamedTuple):
    """The most GPU-hours and money that some runs may use. Either is None if it has no known bound."""

    gpu_hours: Decimal | None
    cost: Decimal | None


class Costs(NamedTuple):
    currency: str
    gpus: int
    """The most GPUs that the work holds at one time."""
    is_sequential: bool
    """Whether that is less than the sum, since some of it comes after the rest."""
    hourly: Decimal | None
    """The most that one hour of it costs, or None if some of its GPUs have no price."""
    once: Budget | None
    """The budget of the runs with GPUs that run once, if there are any."""
    each_tick: Budget | None
    """The budget of one tick of every schedule with GPUs, if there are any."""
    servers: list[str]
    """The names of the servers with GPUs, which never end."""
    endless: list[str]
    """The names of the runs with GPUs that no deadline ends."""
    unpriced: list[str]
    """The GPU types that have no price, if any type has one."""

    @property
    def whole(self) -> Budget:
        """Return the budget of all the runs. A schedule has no last tick."""
        return Budget(None, None) if self.each_tick else self.once or Budget(Decimal(0), Decimal(0))


NO_COSTS = Costs("", 0, False, Decimal(0), None, None, [], [], [])


def costs_of(work: Sequence[Work], order: Order, cluster: Cluster) -> Costs:
    work = [item for item in work if any(pods.gpus and pods.most for pods in item.ask.working)]

    def price(pods: PodAsk) -> Decimal | None:
        gpu = cluster.gpu_types.get(pods.gpu_type or "")
        return gpu.price(is_on_spot=pods.is_on_spot) if gpu else None

    def sets(items: Sequence[Work]) -> list[PodAsk]:
        return [pods for item in items for pods in item.ask.working if pods.gpus and pods.most]

    def budget(items: list[Work]) -> Budget | None:
        if any(pods.seconds is None for pods in sets(items)):
            return Budget(None, None)
        hours = [(Decimal(pods.gpus * (pods.seconds or 0)) / _HOUR, price(pods)) for pods in sets(items)]
        cost = None if any(rate is None for _, rate in hours) else sum(time * (rate or 0) for time, rate in hours)
        return (
            Budget(Decimal(sum(time for time, _ in hours)), None if cost is None else Decimal(cost)) if items else None
        )

    def gpus(item: Work) -> int:
        return sum(pods.most * pods.gpus for pods in sets([item]))

    def micros(item: Work) -> int:
        return sum(int(pods.most * pods.gpus * (price(pods) or 0) * _MICROS) for pods in sets([item]))

    runs = [item for item in work if item.ask.lifetime != "service"]
    unpriced = sorted({pods.gpu_type or "of no type" for pods in sets(work) if price(pods) is None})
    has_prices = any(gpu.price(is_on_spot=True) is not None for gpu in cluster.gpu_types.values())
    return Costs(
        cluster.currency,
        most := order.peak(work, gpus),
        most < sum(map(gpus, work)),
        None if unpriced else Decimal(order.peak(work, micros)) / _MICROS,
        budget([item for item in runs if not item.is_scheduled]),
        budget([item for item in runs if item.is_scheduled]),
        [item.ask.name for item in work if item.ask.lifetime == "service"],
        [item.ask.name for item in runs if any(pods.seconds is None for pods in sets([item]))],
        unpriced if has_prices else [],
    )
