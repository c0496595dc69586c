import subprocess
import sys

import numpy as np
from builders import (
    IMGRET,
    write,
)


def test_memory_grows_with_vectors_not_pixels(tmp_path):
    noise = np.random.default_rng(0).integers(1, 255, (3, 1024, 1024), np.uint8)
    peaks = []
    for count in (10, 100):
        for number in range(count):
            write(tmp_path / f"{count}/{number}.tif", np.roll(noise, number, 2))
        ingesting = [
            *IMGRET,
            "ingest",
            tmp_path / f"{count}",
            "--archive",
            tmp_path / f"a{count}",
            "--features",
            "classic",
        ]
        measure = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
            "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        )
        output = subprocess.check_output(
            [sys.executable, "-c", measure, *ingesting, "--tile-size", "512", "--workers", "0"]
        )
        peaks.append(int(output.split()[-1]) * (1 if sys.platform == "darwin" else 1024))
    assert peaks[1] - peaks[0] < 90 * noise.nbytes / 5
