"""What the benchmarks share: where the data is, timing, and printing."""

import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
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


def linked(name: str, files: Iterable[Path]) -> Path:
    """A folder of links to files, each under its class folder."""
    folder = fresh(name)
    for file in files:
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        (folder / file.parent.name / file.name).symlink_to(file)
    return folder


@dataclass(frozen=True)
class Cost:
    """Of a process and all that it waited for. `megabytes` is the peak of the largest one."""

    wall: float
    cpu: float
    megabytes: float


def run(*command: object, env: dict[str, str] | None = None) -> Cost:
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    # A small shell in between, since a child inherits the peak memory of the process that forked it.
    measure = "import resource, subprocess, sys; status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL); print(resource.getrusage(-1).ru_maxrss); sys.exit(status)"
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
