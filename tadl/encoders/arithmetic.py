"""Runs a frozen network in the fastest arithmetic at hand, with each text's result independent of its batch."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any, Literal

import torch
from torch import Tensor, nn

from tadl import hardware
from tadl.batch import chunks
from tadl.messages import progress

Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]


def fastest() -> Precision:
    if hardware.device().type == "cuda":
        return "float16"
    if hardware.native_bfloat16():
        return "bfloat16"
    return "int8" if hardware.has_onednn() else "float32"


def available(precision: Precision) -> Precision:
    """Float32 stands in for a half precision that this machine lacks: it only removes a little rounding."""
    native = {"bfloat16": hardware.native_bfloat16(), "float16": hardware.device().type == "cuda"}
    return precision if native.get(precision, True) else "float32"


class PackedLinear(nn.Module):
    """A linear layer whose weights are laid out for oneDNN once, and not at every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 512)
        self.bias = linear.bias

    def forward(self, rows: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows, self.weight, self.bias, "none", [], "")


class Int8Linear(nn.Module):
    """Eight-bit inputs with a scale a token, so that no text affects another.

    Weights keep seven bits, because AVX2 adds pairs of products in 16 bits and would saturate.
    Without oneDNN the same integers are multiplied as floats, which gives the same result.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.scales = linear.weight.abs().amax(1).clamp_min(1e-12) / 63
        self.weight = (linear.weight / self.scales[:, None]).round()
        self.bias = torch.zeros_like(self.scales) if linear.bias is None else linear.bias
        self.zero_points = torch.zeros(len(self.scales), dtype=torch.long)
        self.packed = self.weight.is_cpu and hardware.has_onednn()
        if self.packed:
            self.weight = torch.ops.onednn.qlinear_prepack(self.weight.to(torch.int8), None)

    def forward(self, rows: Tensor) -> Tensor:
        step = torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).add_(1e-12).div_(127)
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


def prepare(network: nn.Module, precision: Precision) -> nn.Module:
    dtype = torch.float32 if precision == "int8" else getattr(torch, precision)
    network = network.to(hardware.device(), dtype).eval().requires_grad_(False)
    if precision == "int8" or (hardware.device().type == "cpu" and hardware.has_onednn()):
        layer = Int8Linear if precision == "int8" else PackedLinear
        for parent in list(network.modules()):
            for name, child in parent.named_children():
                if type(child) is nn.Linear:
                    setattr(parent, name, layer(child))
    return network


def map_by_length(function: Callable[[Tensor], Any], sequences: list[list[int]]) -> list[Any]:
    """Applies `function` to batches of token ids, and returns its rows in the order of `sequences`.

    A batch holds sequences of one length: without padding, nothing is wasted and nothing leaks between
    texts. On a CPU, a batch for each core beats all cores on one batch.
    """
    device, threads = hardware.device(), torch.get_num_threads()
    budget, workers = (1024, min(threads, 8)) if device.type == "cpu" else (32768, 1)
    batches: list[list[int]] = []
    longest_first = sorted(range(len(sequences)), key=lambda row: -len(sequences[row]))
    for length, group in groupby(longest_first, key=lambda row: len(sequences[row])):
        rows = list(group)
        batches += [rows[part] for part in chunks(len(rows), max(1, budget // length))]

    def run(rows: list[int]) -> Any:
        with torch.inference_mode():
            return function(torch.tensor([sequences[row] for row in rows], device=device))

    # Once glibc has freed a block this large, it reuses smaller ones and stops faulting them in at every layer.
    torch.empty(30 * 2**20, dtype=torch.uint8)
    results: dict[int, Any] = {}
    pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(threads // workers,))
    try:
        with progress(None, "Encoding", total=len(sequences), unit=" texts") as bar:
            for rows, result in zip(batches, pool.map(run, batches), strict=True):
                results.update(zip(rows, result, strict=True))
                bar.update(len(rows))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
    return [results[row] for row in range(len(sequences))]
