"""Counts the renders that have outlived their requests, as those do that wait for a server that hangs."""

import threading
from collections import Counter

from gitops_check.base.demand import Demand
from gitops_check.render.scheduling.turns import Tenant

# Each holds a thread. A chart that is retried again and again reaches the first limit, and spares its neighbours.
_MOST_FOR_FOLDER, _MOST_FOR_REPOSITORY, _MOST = 32, 200, 1000


class LateRenders:
    """Refuses more work to a tenant that has too much of it left over. Others are not affected. Thread-safe."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._under_way: Counter[tuple[Tenant, Demand]] = Counter()

    def begin(self, tenant: Tenant, demand: Demand) -> bool:
        """Whether the render may start. If so, `end` must follow."""
        with self._lock:
            if len(self._under_way) >= _MOST_FOR_FOLDER and self._has_too_many(tenant):
                return False
            self._under_way[tenant, demand] += 1
            return True

    def end(self, tenant: Tenant, demand: Demand) -> None:
        with self._lock:
            self._under_way[tenant, demand] -= 1
            if not self._under_way[tenant, demand]:
                del self._under_way[tenant, demand]

    def _has_too_many(self, tenant: Tenant) -> bool:
        late = [other for other, demand in self._under_way if other[:2] == tenant[:2] and demand.abandoned]
        most = 1 if len(self._under_way) >= _MOST else _MOST_FOR_REPOSITORY
        return len(late) >= most or late.count(tenant) >= _MOST_FOR_FOLDER
