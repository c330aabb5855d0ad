"""The one place where onnxruntime is loaded."""

import os
from functools import cache
from pathlib import Path
from typing import Any

from appliance.arrays import Floats

ARENA_BYTES = 32 * 2**20  # In one piece, so that its gaps join up. Only the part that is used takes memory.


@cache
def _has_vnni() -> bool:
    processor = Path("/proc/cpuinfo")
    return processor.exists() and "_vnni" in processor.read_text()


@cache
def _onnxruntime() -> Any:
    # The official wheels report usage to their maker unless this is set before the import.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime as library

    # The networks run in turn, so one arena of working memory serves them all.
    memory = library.OrtMemoryInfo("Cpu", library.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, library.OrtMemType.DEFAULT)
    library.create_and_register_allocator(memory, library.OrtArenaCfg({"initial_chunk_size_bytes": ARENA_BYTES}))
    return library


class Network:
    """An ONNX graph, run on one thread that sleeps between calls."""

    def __init__(self, graph: bytes) -> None:
        onnxruntime = _onnxruntime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # On x86 without VNNI, 8-bit products overflow unless this is set. With VNNI it would halve the speed.
        options.add_session_config_entry("session.x64quantprecision", "0" if _has_vnni() else "1")
        options.log_severity_level = 4  # Failures arrive as exceptions; its log would repeat them.
        options.add_session_config_entry("session.use_env_allocators", "1")
        options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
        options.enable_mem_pattern = False  # Its plan for each size of picture saves no time, given the arena.
        self._session: Any = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        # It keeps a second copy of the weights, only to load them again on another kind of processor.
        self._session.disable_fallback()
        self._session._model_bytes = None
        self._names = [given.name for given in self._session.get_inputs()]

    @property
    def input_shapes(self) -> list[tuple[int | None, ...]]:
        """With None where the graph leaves a size free."""
        return [
            tuple(side if isinstance(side, int) else None for side in given.shape)
            for given in self._session.get_inputs()
        ]

    def __call__(self, *inputs: Floats) -> Floats:
        """The graph's first output, for inputs in the graph's order."""
        return self.outputs(*inputs)[0]

    def outputs(self, *inputs: Floats) -> list[Floats]:
        return list(self._session.run(None, dict(zip(self._names, inputs, strict=True))))
