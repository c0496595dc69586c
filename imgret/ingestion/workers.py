"""Worker processes, and an ordered map over batches that isolates whatever kills one."""

import gc
import os
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any

from imgret.errors import WorkerDiedError
from imgret.ingestion.describing import Failure

# Called as step(shared, batch), it returns one result for each item of the batch.
Step = Callable[[Any, Sequence[Any]], list[Any]]

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# glibc otherwise hands each strip's arrays back to the system, and then pays to fault them in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}


@dataclass(frozen=True)
class Workers:
    """`submit` starts a step somewhere, and returns a function that waits for its results."""

    count: int
    submit: Callable[[Step, Any, Sequence[Any]], Callable[[], list[Any]]]

    def map(self, step: Step, shared: Any, batches: Iterable[Sequence[Any]]) -> Iterator[Any]:
        """Results in the order of the items, with only a few batches under way at a time."""
        started = ((batch, self.submit(step, shared, batch)) for batch in batches)
        running = deque(islice(started, 3 * self.count))
        while running:
            batch, wait = running.popleft()
            running.extend(islice(started, 1))
            yield from self._results(step, shared, batch, wait)

    def _results(
        self, step: Step, shared: Any, batch: Sequence[Any], wait: Callable[[], list[Any]], retry: bool = True
    ) -> list[Any]:
        try:
            return wait()
        except WorkerDiedError:
            if len(batch) == 1 and not retry:
                return [
                    Failure(
                        batch[0].source, "it crashed its worker, or used up the memory. Download it again, or split it"
                    )
                ]
        halves = [half for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]) if half]
        return [
            result
            for half in halves
            for result in self._results(step, shared, half, self.submit(step, shared, half), False)
        ]


def core_count() -> int:
    from loky import cpu_count

    return int(cpu_count())


class Processes:
    """An executor for each process, so that the death of one fails only its own batch."""

    def __init__(self, count: int) -> None:
        self._started: list[Any] = []
        self._closed = False
        self._earlier_threads = set(threading.enumerate())
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(None)

    def run(self, step: Step, shared: Any, batch: Sequence[Any]) -> list[Any]:
        from loky import ProcessPoolExecutor

        executor = self._idle.get()
        try:
            if self._closed:
                return []
            if executor is None:
                executor = ProcessPoolExecutor(
                    1, initializer=_start_worker, initargs=(os.getpid(),), env=_ONE_THREAD | _KEEP_MEMORY
                )
                self._started.append(executor)
            return executor.submit(step, shared, batch).result()
        except BrokenExecutor as error:
            executor = None
            raise WorkerDiedError(str(error)) from error
        finally:
            self._idle.put(executor)

    def close(self) -> None:
        self._closed = True
        for executor in self._started:
            executor.shutdown(kill_workers=True)
        # A queue's thread frees its semaphores as it ends. If exit overtakes it, loky warns of a leak.
        for thread in set(threading.enumerate()) - self._earlier_threads:
            if thread.name == "QueueFeederThread":
                thread.join(2)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    gc.set_threshold(100_000)  # a batch makes many small objects and no cycles
    exit_with(parent)


def exit_with(parent: int) -> None:
    """End this process when another does, even if that one is killed."""
    import psutil

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def local_workers(count: int | None) -> Iterator[Workers]:
    """A process for each core by default. With 0 the work is done in this process."""
    if count == 0:
        yield Workers(1, lambda step, shared, batch: lambda: step(shared, batch))
        return
    count = count or core_count()
    processes = Processes(count)
    with ThreadPoolExecutor(count) as threads:
        try:
            yield Workers(count, lambda *work: threads.submit(processes.run, *work).result)
        finally:
            processes.close()
