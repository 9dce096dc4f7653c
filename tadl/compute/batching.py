"""Runs a network over many texts, with each text's result independent of its batch."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from tadl.compute import hardware
from tadl.messages import progress

CPU_TOKENS, GPU_TOKENS = 1024, 32768  # in a batch
MOST_WORKERS = 8  # more threads would mostly wait for Python's lock
LEAST_FILLED = 0.75  # of a padded row, so that padding wastes little
# Once glibc has freed a block this large, it reuses smaller ones and stops faulting them in at every layer.
WARM_UP_BYTES = 30 * 2**20


def map_by_length(function: Callable[[Tensor, Tensor], Any], sequences: list[list[int]]) -> list[Any]:
    """Applies `function` to batches of token ids and their lengths, and returns its rows in the order of `sequences`.

    On a CPU, a batch holds sequences of one length, which wastes nothing, and a batch for each core beats all cores
    on one batch. A GPU needs large batches, so there the shorter rows are padded at their ends: see `mask_of`.
    """
    device, threads = hardware.device(), torch.get_num_threads()
    workers = min(threads, MOST_WORKERS) if device.type == "cpu" else 1
    batches = plan_batches([*map(len, sequences)], padded=device.type != "cpu")

    def run(rows: list[int]) -> Any:
        ids = pad_sequence([torch.tensor(sequences[row]) for row in rows], batch_first=True)
        with torch.inference_mode():
            return function(ids.to(device), torch.tensor([len(sequences[row]) for row in rows], device=device))

    torch.empty(WARM_UP_BYTES, dtype=torch.uint8)
    results: dict[int, Any] = {}
    pool = ThreadPoolExecutor(workers, initializer=_limit_own_threads, initargs=(_openmp(), threads // workers))
    try:
        with progress(None, "Encoding", total=len(sequences), unit=" texts") as bar:
            for rows, result in zip(batches, pool.map(run, batches), strict=True):
                results.update(zip(rows, result, strict=True))
                bar.update(len(rows))
    finally:
        pool.shutdown(cancel_futures=True)
    return [results[row] for row in range(len(sequences))]


def plan_batches(lengths: list[int], padded: bool) -> list[list[int]]:
    """Row numbers, longest first."""
    budget, least_filled = (GPU_TOKENS, LEAST_FILLED) if padded else (CPU_TOKENS, 1)
    batches: list[list[int]] = []
    width = 0
    for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
        if not batches or lengths[row] < least_filled * width or (len(batches[-1]) + 1) * width > budget:
            batches.append([])
            width = lengths[row]
        batches[-1].append(row)
    return batches


def mask_of(ids: Tensor, lengths: Tensor) -> Tensor | None:
    """Which tokens are not padding; None if all, which lets attention take its fastest kernel."""
    mask = torch.arange(ids.shape[1], device=ids.device) < lengths[:, None]
    return None if mask.all() else mask


def mean_between(values: Tensor, start: int, ends: Tensor) -> Tensor:
    """Each row's mean over its positions from `start` up to its own end."""
    positions = torch.arange(values.shape[1], device=values.device)
    inside = (positions >= start) & (positions < ends[:, None])
    return values.where(inside[..., None], 0).sum(1) / inside.sum(1, keepdim=True).clamp_min(1)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _limit_own_threads(openmp: ThreadpoolController, threads: int) -> None:
    """OpenMP's limit belongs to the calling thread. `torch.set_num_threads` would change every later thread's too."""
    torch.get_num_threads()  # torch sets a thread up on its first call, which would undo the limit
    openmp.limit(limits=threads)
