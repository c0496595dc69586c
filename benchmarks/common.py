"""What the benchmarks share: where the data is, timing, and printing."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import requests
from platformdirs import user_cache_path
from tabulate import tabulate

DATA = Path(os.environ.get("IMGRET_DATA", Path(__file__).parents[2] / "shared" / "data"))
WORK = Path(os.environ.get("IMGRET_BENCHMARKS", user_cache_path("imgret") / "benchmarks"))
IMGRET = [sys.executable, "-m", "imgret"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def fresh(name: str) -> Path:
    """A path under `WORK` with nothing at it."""
    shutil.rmtree(WORK / name, ignore_errors=True)
    WORK.mkdir(parents=True, exist_ok=True)
    return WORK / name


@dataclass(frozen=True)
class Cost:
    """Of a process and all that it waited for. `megabytes` is the peak of the largest one."""

    wall: float
    cpu: float
    megabytes: float


def run(*command: object, env: dict[str, str] | None = None) -> Cost:
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    # A small process in between, since a child inherits its parent's peak memory.
    measure = (
        "import resource, subprocess, sys; "
        "status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss); sys.exit(status)"
    )
    done = subprocess.run(
        [sys.executable, "-S", "-c", measure, *map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
    )
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(time.perf_counter() - start, cpu, int(done.stdout) / 1024)


def median_seconds(action: Callable[[object], object], inputs: Sequence[object]) -> float:
    times = []
    for value in inputs:
        start = time.perf_counter()
        action(value)
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def average_precision(relevant_in_order: np.ndarray) -> float:
    ranks = np.flatnonzero(relevant_in_order) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).mean())


def show(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(tabulate(list(rows), header, "github", disable_numparse=True), end="\n\n", flush=True)


def chosen(description: str, *parts: Callable[[], object]) -> list[Callable[[], object]]:
    """The parts named on the command line, or all."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in parts])
    only = parser.parse_args().only
    return [part for part in parts if not only or part.__name__ in only]


def run_parts(description: str, *parts: Callable[[], object]) -> None:
    for part in chosen(description, *parts):
        part()


@contextmanager
def serving(archive: Path) -> Iterator[Callable[[str, object], None]]:
    """Start the explorer, and give a function that makes one request of it."""
    with subprocess.Popen(
        [*IMGRET, "explore", "--archive", archive, "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
    ) as server:
        url = re.search(r"http\S+/", server.stdout.readline())[0]
        try:
            yield lambda path, body: requests.request(
                "POST" if body else "GET", f"{url}api/{path}", json=body
            ).raise_for_status()
        finally:
            server.terminate()
