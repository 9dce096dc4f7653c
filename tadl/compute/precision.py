"""The arithmetic of a frozen network, and what stands in for one that a machine or a model lacks."""

from typing import Literal

from tadl.compute import hardware

Precision = Literal["auto", "float32", "bfloat16", "float16", "int8"]


def fastest(has_int8_graph: bool) -> Precision:
    if hardware.uses_cuda():
        return "float16"
    return "int8" if has_int8_graph else in_torch("bfloat16")


def in_torch(precision: Precision) -> Precision:
    """Float32 stands in for int8, and for a half precision that this machine lacks: it only removes rounding."""
    if precision == "bfloat16" and hardware.native_bfloat16():
        return precision
    return precision if precision == "float16" and hardware.uses_cuda() else "float32"
