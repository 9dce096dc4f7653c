"""Frozen networks in torch: on a GPU, and on a CPU for the models that have no graph."""

from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tadl.compute import batching, hardware
from tadl.compute.graph import Layers, middle_of
from tadl.compute.precision import Precision
from tadl.messages import counting
from tadl.storage.hub import Pretrained

CPU_TOKENS, GPU_TOKENS = 2048, 32768  # in a batch
_UNGROUPED = "tadl_ungrouped"


class TorchEncoder:
    """It is used as a `Graph` is."""

    def __init__(self, pretrained: Pretrained, precision: Precision, changes: dict[str, np.ndarray]) -> None:
        network = load(pretrained, "AutoModel", precision)
        load_changes(network, changes)
        self.network = network.get_encoder() if network.config.is_encoder_decoder else network
        self.network.config.use_cache = False

    def map(self, function: Callable[[Layers], Any], sequences: list[list[int]], middle: bool = False) -> list[Any]:
        def run(ids: Tensor, lengths: Tensor) -> list[Any]:
            output = self.network(input_ids=ids, attention_mask=mask_of(ids, lengths), output_hidden_states=middle)
            inner = [output.hidden_states[middle_of(len(output.hidden_states) - 1)]] if middle else []
            layers = [layer.float().cpu().numpy() for layer in (output.last_hidden_state, *inner)]
            return [function([layer[row, :end] for layer in layers]) for row, end in enumerate(lengths.tolist())]

        return map_by_length(run, sequences)


def encoder_of(pretrained: Pretrained, precision: Precision, changes: dict[str, np.ndarray]) -> TorchEncoder:
    if changes:
        return TorchEncoder(pretrained, precision, changes)
    return _shared_encoder(pretrained, precision, hardware.device())


@lru_cache(maxsize=2)
def _shared_encoder(pretrained: Pretrained, precision: Precision, _device: torch.device) -> TorchEncoder:
    return TorchEncoder(pretrained, precision, {})


def load(pretrained: Pretrained, auto_class: str, precision: Precision) -> Any:
    """Transformers casts it, and keeps in float32 what must be, such as RoPE's frequencies."""
    network = pretrained.load(auto_class, dtype=getattr(torch, precision))
    network = network.to(hardware.device()).eval().requires_grad_(False)
    if hardware.uses_cuda():
        repeat_grouped_heads(network)
    return network


def load_changes(network: nn.Module, changes: dict[str, np.ndarray]) -> None:
    """Puts trained weights in the place of those with their names."""
    for name, weight in changes.items():
        network.get_parameter(name).data.copy_(torch.tensor(weight))


def map_by_length(
    function: Callable[[Tensor, Tensor], Any], sequences: list[list[int]], most_tokens: int | None = None
) -> list[Any]:
    """Applies `function` to batches of token ids and their lengths, and returns its rows in the order of `sequences`.

    On a CPU, a batch holds sequences of one length, which wastes nothing. A GPU needs large batches, so there the
    shorter rows are padded at their ends: see `mask_of`.
    """
    device, lengths = hardware.device(), [*map(len, sequences)]
    on_gpu = device.type != "cpu"
    results: dict[int, Any] = {}
    with counting("Encoding", len(sequences)) as count, torch.inference_mode():
        for rows in batching.plan_batches(
            lengths, most_tokens or (GPU_TOKENS if on_gpu else CPU_TOKENS), padded=on_gpu
        ):
            ids = np.array([sequences[row] + [0] * (lengths[rows[0]] - lengths[row]) for row in rows])
            inputs = torch.from_numpy(ids).to(device), torch.tensor([lengths[row] for row in rows], device=device)
            results.update(zip(rows, function(*inputs), strict=True))
            count(len(rows))
    return [results[row] for row in range(len(sequences))]


def real_tokens(ids: Tensor, lengths: Tensor) -> Tensor:
    """Which tokens are not padding."""
    return torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]


def mask_of(ids: Tensor, lengths: Tensor) -> Tensor | None:
    """`real_tokens`, or None if all are, which lets attention take its fastest kernel."""
    mask = real_tokens(ids, lengths)
    return None if mask.all() else mask


def mean_between(values: Tensor, start: int, ends: Tensor) -> Tensor:
    """Each row's mean over its positions from `start` up to its own end."""
    positions = torch.arange(values.shape[1], device=values.device)
    inside = (positions >= start) & (positions < ends[:, None])
    return values.where(inside[..., None], 0).sum(1) / inside.sum(1, keepdim=True).clamp_min(1)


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
