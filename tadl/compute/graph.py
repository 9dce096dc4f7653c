"""An encoder on ONNX Runtime, which is how a CPU runs BERT and its kin. bert.py makes the graph."""

import os
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file

from tadl.compute import batching
from tadl.compute.parallel import map_on_cores
from tadl.messages import counting
from tadl.storage import cache, code
from tadl.storage.hub import GRAPH, Pretrained, fetching

Layers = list[np.ndarray]  # of one text: the last and perhaps the middle one, each with a row for each token

WEIGHTS = "model.safetensors"
FAMILIES = ("bert", "camembert", "mpnet", "roberta", "xlm-roberta")
MIDDLE_DEPTH = 2 / 3  # of the layers. There a vector still holds more of how a thing is said
MOST_BYTES = 600_000_000  # of a graph. Making one holds it in memory three times
BATCH_TOKENS = 256  # enough to pay for reading the weights, and few enough to stay in a core's cache
_ERRORS_ONLY = 3


class Graph:
    """Each call runs on one thread, and many texts are spread over the cores, which beats all cores on each text."""

    def __init__(self, serialised: bytes) -> None:
        onnxruntime = _runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, _ERRORS_ONLY
        # The graph is fused already, and the runtime's fusion of a sum with its LayerNorm is five times slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.enable_mem_pattern = False  # which would be kept for each length of text
        self.session = onnxruntime.InferenceSession(serialised, options, ["CPUExecutionProvider"])

    def map(self, function: Callable[[Layers], Any], sequences: list[list[int]], middle: bool = False) -> list[Any]:
        """Applies `function` to the layers of each sequence of token ids."""
        outputs = ["last", "middle"] if middle else ["last"]
        results: list[Any] = [None] * len(sequences)

        def run(rows: list[int]) -> None:
            layers = self.session.run(outputs, {"ids": np.array([sequences[row] for row in rows], np.int64)})
            for place, row in enumerate(rows):
                results[row] = function([layer[place] for layer in layers])
            count(len(rows))

        batches = batching.plan_batches([*map(len, sequences)], BATCH_TOKENS, padded=False)
        with counting("Encoding", len(sequences)) as count:
            map_on_cores(run, batches)
        return results


def _runtime() -> ModuleType:
    """Unless it is told otherwise before its import, it writes a device id and reports its use to Microsoft."""
    is_silent = os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1") == "1"
    import onnxruntime

    if is_silent:
        onnxruntime.disable_telemetry_events()  # in case another library has imported it first
    return onnxruntime


def middle_of(layer_count: int) -> int:
    """How many layers lie below the middle one's output."""
    return round(MIDDLE_DEPTH * layer_count)


def is_bundled(pretrained: Pretrained) -> bool:
    return (pretrained.folder / GRAPH).is_file()


def can_make(pretrained: Pretrained, int8: bool) -> bool:
    """Whether the model is one that bert.py knows, in one safetensors file of a type that NumPy reads."""
    config = pretrained.json("config.json")
    is_plain = (
        config.get("model_type") in FAMILIES
        and config.get("hidden_act", "gelu") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not any(map(config.get, ("is_decoder", "auto_map", "quantization_config")))
    )
    weights = pretrained.file(WEIGHTS) if is_plain else None
    if weights is None or weights.stat().st_size / (4 if int8 else 1) > MOST_BYTES:
        return False
    with fetching(pretrained.source), safe_open(weights, "numpy") as file:
        return "BF16" not in {file.get_slice(name).get_dtype() for name in file.keys()}  # noqa: SIM118


def serialise(pretrained: Pretrained, int8: bool, changes: dict[str, np.ndarray] | None = None) -> bytes:
    """A bundle holds its graph. Otherwise one in int8 is cached, and one in float32 is only a copy of the weights.

    `changes` take the place of the weights with their names.
    """
    if is_bundled(pretrained):
        return (pretrained.folder / GRAPH).read_bytes()

    def make() -> bytes:
        from tadl.compute import bert  # needs the onnx package, which a bundle does not

        config = pretrained.json("config.json")
        with fetching(pretrained.source):
            return bert.graph_of(
                config,
                load_file(pretrained.folder / WEIGHTS),
                changes or {},
                int8,
                middle_of(config["num_hidden_layers"]),
            )

    return cache.cached_bytes((code.of_modules(__name__), pretrained), make) if int8 and not changes else make()


def graph_of(pretrained: Pretrained, int8: bool, changes: dict[str, np.ndarray]) -> Graph:
    return Graph(serialise(pretrained, int8, changes)) if changes else _shared_graph(pretrained, int8)


@lru_cache(maxsize=2)
def _shared_graph(pretrained: Pretrained, int8: bool) -> Graph:
    return Graph(serialise(pretrained, int8))
