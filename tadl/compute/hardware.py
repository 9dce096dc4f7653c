"""The device and the arithmetic that are fastest on this machine."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import numpy as np
import torch
from torch import Tensor

from tadl.messages import TadlError, excerpt

_CPU_ONLY = ContextVar("cpu_only", default=False)  # belongs to one thread, so detectors do not disturb each other


def device() -> torch.device:
    if not _CPU_ONLY.get():
        for kind, is_present in (("cuda", torch.cuda.is_available), ("mps", torch.backends.mps.is_available)):
            if is_present() and _works(kind):
                return torch.device(kind)
    return torch.device("cpu")


def tensor(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(device())


@contextmanager
def using(accelerator: object) -> Iterator[None]:
    """Within this, trainer.accelerator=cpu keeps everything off the GPU, and a full GPU gives a message."""
    earlier = _CPU_ONLY.set(accelerator == "cpu" or _CPU_ONLY.get())
    try:
        yield
    except RuntimeError as error:
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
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
    try:
        (torch.ones(2, 2, device=kind) @ torch.ones(2, device=kind)).sum().item()
    except (RuntimeError, AssertionError) as error:
        warnings.warn(f"This torch cannot use the GPU ({excerpt(error)}), so the CPU is used.", stacklevel=2)
        return False
    return True


@cache
def has_onednn() -> bool:
    """Whether oneDNN's kernels can be called directly. Torch keeps them private, and may change them."""
    if not (torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return False
    try:
        ones, mkldnn, onednn = torch.ones(4, 4), torch.ops.mkldnn, torch.ops.onednn
        plain = mkldnn._linear_pointwise(ones, mkldnn._reorder_linear_weight(ones, 4), None, "none", [], "")
        weights = onednn.qlinear_prepack(ones.to(torch.int8), None), torch.ones(4), torch.zeros(4, dtype=torch.long)
        quantized = onednn.qlinear_pointwise(ones.byte(), 1.0, 0, *weights, None, 1.0, 0, torch.float32, "none", [], "")
    except (AttributeError, RuntimeError, TypeError):
        return False
    return bool((plain == 4).all() and (quantized == 4).all())


def native_bfloat16() -> bool:
    if (kind := device().type) != "cpu":
        return kind == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(torch.cpu.get_capabilities()["avx512_bf16"])


def products(rows: Tensor, others: Tensor, bias: Tensor | None = None) -> Tensor:
    """rows @ others.T + bias, without gradients. On AMD CPUs oneDNN is twice as fast as torch's default."""
    if rows.is_cpu and rows.dtype == torch.float32 and has_onednn():
        return torch.ops.mkldnn._linear_pointwise(rows.contiguous(), others.contiguous(), bias, "none", [], "")
    return torch.nn.functional.linear(rows, others, bias)
