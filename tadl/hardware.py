"""The device and the arithmetic that are fastest on this machine."""

from functools import cache

import torch
from torch import Tensor


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@cache
def has_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")


def native_bfloat16() -> bool:
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.cpu._is_avx512_bf16_supported()


def products(rows: Tensor, others: Tensor, bias: Tensor | None = None) -> Tensor:
    """rows @ others.T + bias, without gradients. On AMD CPUs oneDNN is twice as fast as torch's default."""
    if rows.is_cpu and rows.dtype == torch.float32 and has_onednn():
        return torch.ops.mkldnn._linear_pointwise(rows.contiguous(), others.contiguous(), bias, "none", [], "")
    return torch.nn.functional.linear(rows, others, bias)
