"""Loads a frozen network in the fastest arithmetic at hand: a half precision, or dynamic int8 quantization."""

from types import SimpleNamespace
from typing import Any, Literal

import torch
from torch import Tensor, nn

from tadl.compute import hardware
from tadl.storage.hub import Pretrained

Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]
TYPICAL_ROWS = 512  # tokens in a batch, for which oneDNN lays the weights out
LARGEST_INPUT = 127  # of a signed byte
LARGEST_WEIGHT = 63  # seven bits, as AVX2 adds pairs of products in 16 bits and would saturate
_UNGROUPED = "tadl_ungrouped"


def fastest() -> Precision:
    if hardware.device().type == "cuda":
        return "float16"
    if hardware.native_bfloat16():
        return "bfloat16"
    return "int8" if hardware.device().type == "cpu" and hardware.has_onednn() else "float32"


def available(precision: Precision) -> Precision:
    """Float32 stands in for a half precision that this machine lacks: it only removes a little rounding."""
    native = {"bfloat16": hardware.native_bfloat16(), "float16": hardware.device().type == "cuda"}
    return precision if native.get(precision, True) else "float32"


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, and not at every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), TYPICAL_ROWS)
        self.bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")


class Int8Linear(nn.Module):
    """Symmetric dynamic quantization. Each token has its own scale, so that no text affects another.

    Without oneDNN the same integers are multiplied as floats, which gives the same result.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.scales = linear.weight.abs().amax(1).clamp_min(1e-12) / LARGEST_WEIGHT
        self.weight = (linear.weight / self.scales[:, None]).round()
        self.bias = torch.zeros_like(self.scales) if linear.bias is None else linear.bias
        self.zero_points = torch.zeros(len(self.scales), dtype=torch.long)
        self.packed = self.weight.is_cpu and hardware.has_onednn()
        if self.packed:
            self.weight = torch.ops.onednn.qlinear_prepack(self.weight.to(torch.int8), None)

    def forward(self, rows: Tensor) -> Tensor:
        largest = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True))
        step = largest.add_(1e-12).div_(LARGEST_INPUT)
        levels = (rows * step.reciprocal()).round_()
        if self.packed:
            unsigned = levels.to(torch.int8).view(torch.uint8).bitwise_xor_(128)  # adds 128, faster than a cast
            weights = (self.weight, self.scales, self.zero_points)
            sums = torch.ops.onednn.qlinear_pointwise(
                unsigned, 1.0, 128, *weights, None, 1.0, 0, torch.float32, "none", [], ""
            )
        else:
            sums = nn.functional.linear(levels, self.weight) * self.scales
        return torch.addcmul(self.bias, sums, step, out=sums)


def load(pretrained: Pretrained, auto_class: str, precision: Precision) -> Any:
    """A frozen network. Transformers casts it, and keeps in float32 what must be, such as RoPE's frequencies."""
    network = pretrained.load(auto_class, dtype=torch.float32 if precision == "int8" else getattr(torch, precision))
    network = network.to(hardware.device()).eval().requires_grad_(False)
    if hardware.device().type == "cuda":
        repeat_grouped_heads(network)
    if precision == "int8" or (hardware.device().type == "cpu" and hardware.has_onednn()):
        layer = Int8Linear if precision == "int8" else PackedLinear
        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Linear:
                    setattr(parent, name, layer(child))
    return network


def repeat_grouped_heads(network: Any) -> None:
    """Gives each attention head its own keys and values, in models such as Qwen3 whose heads share them.

    For shared ones, CUDA's only float32 kernel builds the whole attention matrix, which is quadratic in the length.
    """
    from transformers import AttentionInterface, AttentionMaskInterface

    def attend(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *more: Any, **options: Any) -> Any:
        key, value = (each.repeat_interleave(query.shape[1] // each.shape[1], 1) for each in (key, value))
        ungrouped = SimpleNamespace(is_causal=getattr(module, "is_causal", True))
        return AttentionInterface()["sdpa"](ungrouped, query, key, value, *more, **options)

    config = network.config
    shared = getattr(config, "num_key_value_heads", None)
    if shared and shared < config.num_attention_heads and config._attn_implementation == "sdpa":
        AttentionInterface.register(_UNGROUPED, attend)
        AttentionMaskInterface.register(_UNGROUPED, AttentionMaskInterface()["sdpa"])
        network.set_attn_implementation(_UNGROUPED)
