"""Products of matrices of floats, with what a layer of a network adds to them."""

from __future__ import annotations

from typing import Literal

import numpy as np

from . import raw
from ._array import Array
from ._convert import expect, sized
from ._operands import Operands
from ._stream import Stream

_ACTIVATIONS = {
    "none": raw.ZL_ACTIVATION_NONE,
    "relu": raw.ZL_ACTIVATION_RELU,
    "gelu": raw.ZL_ACTIVATION_GELU,
}


def precision(tf32: bool) -> int:
    return raw.ZL_PRECISION_TF32 if tf32 else raw.ZL_PRECISION_OF_TYPES


def matmul(
    a: Array,
    b: Array,
    *,
    alpha: complex = 1,
    bias: Array | None = None,
    activation: Literal["none", "relu", "gelu"] = "none",
    tf32: bool = False,
    out: Array | None = None,
    stream: Stream | None = None,
) -> Array:
    """activation(alpha * a @ b + bias), for matrices or batches of them. int8 gives int32."""
    operands = Operands(expect("matmul", a, Array).device, stream)
    if min(a.ndim, expect("matmul", b, Array).ndim) < 2:
        raise ValueError("matmul takes matrices: reshape a vector to a row or a column")
    (m, k), (depth, n) = a.shape[-2:], b.shape[-2:]
    if k != depth:
        raise ValueError(f"cannot multiply {m} by {k} with {depth} by {n}")
    if activation not in _ACTIVATIONS:
        raise ValueError(f"activation must be one of {list(_ACTIVATIONS)}, not {activation!r}")
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    product = sized(
        raw.zl_product,
        a=operands.view(a, (*batch, m, k)),
        b=operands.view(b, (*batch, k, n)),
        bias=operands.view(bias, (*batch, m, n)),
        alpha=raw.zl_factor(complex(alpha).real, complex(alpha).imag),
        activation=_ACTIVATIONS[activation],
        precision=precision(tf32),
    )
    dtype = np.result_type(a.dtype, b.dtype, alpha, *([] if bias is None else [bias.dtype]))
    out = operands.result(out, a, (*batch, m, n), np.int32 if dtype == np.int8 else dtype)
    product.out = operands.view(out)
    operands.run(raw.zl_ops_multiply, product)
    return out
