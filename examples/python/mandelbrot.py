"""Draws the Mandelbrot set with a CUDA kernel, and saves it as a PNG."""

import argparse
import struct
import zlib
from pathlib import Path

import numpy as np
import zl
from numpy.typing import NDArray

SOURCE = """
__global__ void mandelbrot(unsigned char *counts, int width, int height, float step) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= width || row >= height) return;
    float real = (column - width / 2) * step - 0.75f, imaginary = (row - height / 2) * step, x = 0, y = 0;
    int count = 0;
    for (; count < 255 && x * x + y * y <= 4; count++) {
        float next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    counts[row * width + column] = count;
}
"""


def png(pixels: NDArray[np.uint8]) -> bytes:
    def chunk(data: bytes) -> bytes:
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = struct.pack(">IIBBBBB", pixels.shape[1], pixels.shape[0], 8, 2, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR" + header) + chunk(b"IDAT" + rows) + chunk(b"IEND")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", type=Path, nargs="?", default=Path("mandelbrot.png"))
parser.add_argument("--width", type=int, default=960)
arguments = parser.parse_args()
width, height = arguments.width, arguments.width * 3 // 4

counts = np.empty((height, width), np.uint8)
mandelbrot = zl.SourceModule(SOURCE).get_function("mandelbrot")
grid = (width + 15) // 16, (height + 15) // 16
mandelbrot(zl.Out(counts), width, height, 3.2 / width, block=(16, 16), grid=grid)

glow = np.sqrt(counts / 255)[..., None] * (counts < 255)[..., None]
arguments.output.write_bytes(png((np.minimum(glow * [2.2, 1.5, 3.0], 1) * 255).astype(np.uint8)))
area = np.count_nonzero(counts == 255) * (3.2 / width) ** 2
print(f"wrote {arguments.output} on {zl.Device().name}; the set's area is about {area:.2f}")
assert 1.45 < area < 1.65, "the true area is close to 1.51"
