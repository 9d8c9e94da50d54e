"""The layers of a neural network, on device arrays and their views. NumPy's functions do all else.

Each function queues its work, in `stream` or in the current one, and gives a new array or `out`.
"""

from ._layers import Convolution, batch_norm, batch_norm_gradients
from ._product import matmul

__all__ = ["Convolution", "batch_norm", "batch_norm_gradients", "matmul"]
