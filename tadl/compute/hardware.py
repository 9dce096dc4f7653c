"""The device that torch works on. Torch is imported only when it is asked for, as it takes seconds."""

import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tadl.messages import TadlError, excerpt

if TYPE_CHECKING:
    import torch

_CPU_ONLY = ContextVar("cpu_only", default=False)  # belongs to one thread, so detectors do not disturb each other


def device() -> "torch.device":
    import torch

    if not _CPU_ONLY.get():
        for kind, is_present in (("cuda", torch.cuda.is_available), ("mps", torch.backends.mps.is_available)):
            if is_present() and _works(kind):
                return torch.device(kind)
    return torch.device("cpu")


def uses_cuda() -> bool:
    """A machine without NVIDIA's driver answers without importing torch."""
    may_have_cuda = sys.modules.get("torch") or (shutil.which("nvidia-smi") and find_spec("torch"))
    return bool(may_have_cuda) and not _CPU_ONLY.get() and device().type == "cuda"


def native_bfloat16() -> bool:
    import torch

    if (kind := device().type) != "cpu":
        return kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(torch.cpu.get_capabilities()["avx512_bf16"])


@contextmanager
def using(accelerator: object) -> Iterator[None]:
    """Within this, trainer.accelerator=cpu keeps everything off the GPU, and a full GPU gives a message."""
    earlier = _CPU_ONLY.set(accelerator == "cpu" or _CPU_ONLY.get())
    try:
        yield
    except RuntimeError as error:
        if "out of memory" not in str(error):
            raise
        raise TadlError(
            "The GPU is out of memory. Free it, lower encoder.max_tokens or model.batch_size, "
            "or use the CPU: trainer.accelerator=cpu, or CUDA_VISIBLE_DEVICES= for a saved run."
        ) from error
    finally:
        _CPU_ONLY.reset(earlier)


@cache
def _works(kind: str) -> bool:
    """Torch also calls a GPU available when it is too old or too new for this build's kernels."""
    import torch

    try:
        (torch.ones(2, 2, device=kind) @ torch.ones(2, device=kind)).sum().item()
    except (RuntimeError, AssertionError) as error:
        warnings.warn(f"This torch cannot use the GPU ({excerpt(error)}), so the CPU is used.", stacklevel=2)
        return False
    return True
