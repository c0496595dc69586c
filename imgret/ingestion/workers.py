"""An ordered map over batches, which isolates whatever kills a worker."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import islice
from typing import Any

from imgret.errors import WorkerDiedError
from imgret.ingestion.describing import Failure
from imgret.ingestion.processes import Processes, Step, core_count

log = logging.getLogger(__name__)

# Enough that no worker idles while a commit is made, and few enough to bound memory.
BATCHES_AHEAD = 3
_CRASHED = "it crashed its worker, or used up the memory. Download it again, or split it"

# Waits for the results of a batch.
Wait = Callable[[], list[Any]]


class Workers:
    """`submit` starts a step somewhere, and returns a function that waits for its results."""

    def __init__(self, count: int, submit: Callable[[Step, Any, Sequence[Any]], Wait]) -> None:
        self.count = count
        self._submit = submit

    def __repr__(self) -> str:
        return f"{self.count} workers"

    def map(self, step: Step, shared: Any, batches: Iterable[Sequence[Any]]) -> Iterator[Any]:
        """Results in the order of the items, with only a few batches under way at a time."""
        submit = partial(self._submit, step, shared)
        started = ((batch, submit(batch)) for batch in batches)
        running = deque(islice(started, BATCHES_AHEAD * self.count))
        while running:
            batch, wait = running.popleft()
            running.extend(islice(started, 1))
            try:
                yield from wait()
            except WorkerDiedError:
                log.warning("A worker died. Its %d items are tried again in halves.", len(batch))
                yield from _in_halves(submit, batch)


def _in_halves(submit: Callable[[Sequence[Any]], Wait], batch: Sequence[Any]) -> Iterator[Any]:
    """Narrow down which item of a batch kills its worker."""
    middle = len(batch) // 2
    for half in filter(None, (batch[:middle], batch[middle:])):
        try:
            yield from submit(half)()
        except WorkerDiedError:
            if len(half) == 1:
                yield Failure(half[0].source, _CRASHED)
            else:
                yield from _in_halves(submit, half)


@contextmanager
def local_workers(count: int | None) -> Iterator[Workers]:
    """A process for each core by default. With 0 the work is done in this process."""
    if count == 0:
        yield Workers(1, lambda step, shared, batch: partial(step, shared, batch))
        return
    count = count or core_count()
    # The processes end first, since the threads wait for them.
    with ThreadPoolExecutor(count) as threads, closing(Processes(count)) as processes:
        yield Workers(count, lambda *work: threads.submit(processes.run, *work).result)
