"""Compiles a kernel once, and has the workers of a Dask cluster launch it to count primes."""

import argparse

import numpy as np
import zl
from distributed import Client, LocalCluster

SOURCE = """
extern "C" __global__ void count_primes(unsigned start, unsigned stop, unsigned *count) {
    unsigned n = start + blockIdx.x * blockDim.x + threadIdx.x;
    if (n < 2 || n >= stop) return;
    for (unsigned divisor = 2; divisor * divisor <= n; divisor++)
        if (n % divisor == 0) return;
    atomicAdd(count, 1);
}
"""


def count_primes(numbers: range, code: zl.Code) -> int:
    """Runs on a worker, which compiles nothing."""
    kernel, count = zl.load(code).get_function("count_primes"), zl.zeros(1, np.uint32)
    kernel(numbers.start, numbers.stop, count, block=128, grid=len(numbers) // 128 + 1)
    return int(count.item())


def sieve(limit: int) -> int:
    is_prime = np.arange(limit) >= 2
    for n in range(2, int(limit**0.5) + 1):
        is_prime[n * n :: n] = False
    return int(is_prime.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=200_000)
    limit = parser.parse_args().limit

    # For workers with several kinds of GPU, lower for each and join the results with zl.merge.
    code = zl.lower(zl.compile_cuda(SOURCE), zl.Device().target, block=128)
    parts = [range(limit * part // 8, limit * (part + 1) // 8) for part in range(8)]
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with cluster, Client(cluster) as client:
        total = sum(client.gather(client.map(count_primes, parts, code=code)))
    print(f"there are {total} primes below {limit}")
    assert total == sieve(limit)


if __name__ == "__main__":
    main()
