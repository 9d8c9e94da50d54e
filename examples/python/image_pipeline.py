"""An image pipeline on textures: it turns and shrinks a picture, blurs it, and finds its edges.

Each stage samples a texture and writes a surface, so the picture stays on the device. NumPy checks each one.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import zl
from numpy.typing import NDArray

SOURCE = """
#define THIS_PIXEL                                                                              \\
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;   \\
    if (x >= width || y >= height) return

// The sampler turns bytes into floats, blends four texels, and gives black outside the picture.
__global__ void turn(cudaTextureObject_t photo, cudaSurfaceObject_t grey, int width, int height,
                     float degrees, float zoom) {
    THIS_PIXEL;
    float sine, cosine, u = (x + 0.5f - width / 2.0f) / zoom, v = (y + 0.5f - height / 2.0f) / zoom;
    sincosf(degrees * M_PI / 180, &sine, &cosine);
    float4 colour = tex2D<float4>(photo, cosine * u + sine * v + width / 2.0f,
                                  cosine * v - sine * u + height / 2.0f);
    surf2Dwrite(0.299f * colour.x + 0.587f * colour.y + 0.114f * colour.z, grey, x * sizeof(float), y);
}

// A sample at a pixel's corner averages four texels, so four samples make a 3 x 3 binomial filter.
__global__ void blur(cudaTextureObject_t grey, cudaSurfaceObject_t soft, int width, int height) {
    THIS_PIXEL;
    float sum = 0;
    for (int corner = 0; corner < 4; corner++) sum += tex2D<float>(grey, x + corner % 2, y + corner / 2);
    surf2Dwrite(sum / 4, soft, x * sizeof(float), y);
}

// Sobel's operator. The sampler clamps, so the picture's rim needs no special case.
__global__ void edges(cudaTextureObject_t soft, unsigned char *out, int width, int height) {
    THIS_PIXEL;
    float across = 0, down = 0;
    for (int j = -1; j <= 1; j++)
        for (int i = -1; i <= 1; i++) {
            float value = tex2D<float>(soft, x + i + 0.5f, y + j + 0.5f);
            across += i * (2 - abs(j)) * value;
            down += j * (2 - abs(i)) * value;
        }
    out[y * width + x] = lrintf(255 * __saturatef(hypotf(across, down)));
}
"""
DEGREES, ZOOM = 20, 0.8

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", type=Path, nargs="?", default=Path("edges.pgm"))
parser.add_argument("--width", type=int, default=640)
arguments = parser.parse_args()
width, height = arguments.width, arguments.width * 3 // 4

# Red rings, green checks and a blue slope.
y, x = np.mgrid[:height, :width] + 0.5
u, v = x - width / 2, y - height / 2
channels = np.hypot(u, v) * 12 // width % 2, (x * 8 // width + y * 8 // width) % 2, x / width, np.ones_like(x)
picture = (np.dstack(channels) * 255).astype(np.uint8)

photo = zl.TextureArray((height, width), np.uint8, channels=4)
photo.set(picture)
grey, soft = (zl.TextureArray((height, width), np.float32) for _ in range(2))
found = zl.empty((height, width), np.uint8)

stage, size = zl.SourceModule(SOURCE).get_function, (width, height)
colours = zl.Texture(photo, linear=True, normalized_values=True, addressing="border")
stage("turn")(colours, zl.Surface(grey), *size, DEGREES, ZOOM, count=size)
stage("blur")(zl.Texture(grey, linear=True), zl.Surface(soft), *size, count=size)
stage("edges")(zl.Texture(soft), found, *size, count=size)

arguments.output.write_bytes(f"P5 {width} {height} 255\n".encode() + found.get().tobytes())
print(f"wrote {arguments.output} on {zl.Device().name}")


def filtered(image: NDArray[Any], down: list[float], across: list[float]) -> Any:
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, 1, "edge"), (3, 3))
    return (windows * np.outer(down, across)).sum(axis=(2, 3))


def bilinear(image: NDArray[Any], at_x: NDArray[Any], at_y: NDArray[Any]) -> Any:
    padded = np.pad(image, ((1, 2), (1, 2)))
    (right, left), (below, top) = (
        np.modf((at_x + 0.5).clip(0, width + 1)),
        np.modf((at_y + 0.5).clip(0, height + 1)),
    )
    rows, columns = top.astype(int), left.astype(int)
    upper, lower = (
        padded[r, columns] * (1 - right) + padded[r, columns + 1] * right for r in (rows, rows + 1)
    )
    return upper * (1 - below) + lower * below


sine, cosine = np.sin(np.radians(DEGREES)) / ZOOM, np.cos(np.radians(DEGREES)) / ZOOM
brightness = picture[..., :3] @ [0.299, 0.587, 0.114] / 255
turned = bilinear(brightness, cosine * u + sine * v + width / 2, cosine * v - sine * u + height / 2)
assert np.abs(grey.get() - turned).max() < 0.01, "a sampler's weights have 8 bits"
assert np.abs(soft.get() - filtered(grey.get(), [0.25, 0.5, 0.25], [0.25, 0.5, 0.25])).max() < 1e-5
slopes = np.hypot(filtered(soft.get(), [1, 2, 1], [-1, 0, 1]), filtered(soft.get(), [-1, 0, 1], [1, 2, 1]))
assert np.abs(found.get() - 255 * slopes.clip(0, 1)).max() < 0.51
