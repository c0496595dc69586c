"""ONNX Runtime's sessions, and a cache of the graphs that imgret builds for it.

The `onnx` package, which builds them, takes longer to import than most queries take.
"""

import logging
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from platformdirs import user_cache_path

from imgret.io.files import fingerprint, replacing

logger = logging.getLogger(__name__)

# A weight uses 7 bits. With 8, AVX2's multiply-add saturates where VNNI's does not, and different
# processors would disagree.
MAX_WEIGHT_LEVEL = 63
# ONNX Runtime's level for logging fatal errors only. The others reach us as exceptions.
_LOG_FATAL_ONLY = 4
_BYTE_PRODUCT = """
<ir_version: 9, opset_import: ["" : 17]>
product (uint8[rows, size] values, int8[size, columns] weights) => (int32[rows, columns] sums)
<uint8 middle = {128}>
{ sums = MatMulInteger(values, weights, middle) }
"""


def session(model: bytes | str) -> Any:
    """Load an ONNX model, given as bytes or as a path, into an ONNX Runtime session.

    The session uses one thread, since each core has a worker of its own.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = _LOG_FATAL_ONLY
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def byte_product(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(values - 128) @ weights, of unsigned and of signed bytes: far quicker than in NumPy."""
    return np.asarray(_byte_product().run(None, {"values": values, "weights": weights})[0])


@cache
def _byte_product() -> Any:
    prefix = f"product-{fingerprint(_BYTE_PRODUCT)}"
    if (graph := cached_graph(prefix)) is None:
        from onnx import parser

        graph = parser.parse_model(_BYTE_PRODUCT).SerializeToString()
        keep_graph(prefix, graph)
    return session(graph)


def cached_graph(prefix: str) -> bytes | None:
    """A file's name ends with its own checksum, so a damaged one is passed over."""
    for path in _cache_folder().glob(f"{prefix}-*.onnx"):
        graph = path.read_bytes()
        if path.stem.endswith(xxhash.xxh3_64_hexdigest(graph)):
            return graph
    return None


def keep_graph(prefix: str, graph: bytes) -> None:
    """`prefix` must hold a fingerprint of all that the graph is built from."""
    path = _cache_folder() / f"{prefix}-{xxhash.xxh3_64_hexdigest(graph)}.onnx"
    try:
        with replacing(path) as temporary:
            temporary.write_bytes(graph)
    except OSError as error:
        logger.info("%s cannot be written (%s), so the graph will be built again", path, error)


def _cache_folder() -> Path:
    return Path(os.environ.get("IMGRET_CACHE") or user_cache_path("imgret"))
