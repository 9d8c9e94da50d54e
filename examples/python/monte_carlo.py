"""Prices an Asian option by Monte Carlo, as a Dask array whose chunks lie on the workers' devices."""

import argparse
import math
from statistics import NormalDist
from typing import Any

import dask.array as da
import numpy as np
import zl
from dask.base import compute
from dask.delayed import delayed
from distributed import Client, LocalCluster

SPOT, STRIKE, RATE, VOLATILITY, YEARS, STEPS = 100.0, 105.0, 0.03, 0.25, 1.0, 16
DRIFT = RATE - VOLATILITY**2 / 2


def payoffs(random: zl.random.Generator, paths: int) -> Any:
    """Runs on a worker. The option pays by the geometric mean of the price along each path."""
    step = YEARS / STEPS
    moves = random.normal(DRIFT * step, VOLATILITY * math.sqrt(step), (paths, STEPS))
    means = SPOT * np.exp(moves.cumsum(axis=1).mean(axis=1))
    return math.exp(-RATE * YEARS) * np.maximum(means - STRIKE, 0)


def exact_price() -> float:
    """That mean is log-normal, so the price has a closed form."""
    mean = math.log(SPOT) + DRIFT * YEARS * (STEPS + 1) / (2 * STEPS)
    deviation = VOLATILITY * math.sqrt(YEARS * (STEPS + 1) * (2 * STEPS + 1) / 6) / STEPS
    distance, below = (mean - math.log(STRIKE)) / deviation, NormalDist().cdf
    expected = math.exp(mean + deviation**2 / 2) * below(distance + deviation) - STRIKE * below(distance)
    return math.exp(-RATE * YEARS) * expected


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--paths", type=int, default=50_000, help="in each of 4 chunks")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    # Each chunk has a generator of its own, so the result does not depend on which worker makes it.
    tasks = [delayed(payoffs)(random, options.paths) for random in zl.random.default_rng(7).spawn(4)]
    values = da.concatenate([da.from_delayed(task, (options.paths,), meta=zl.empty(0)) for task in tasks])
    cluster = LocalCluster(
        n_workers=options.workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, Client(cluster):
        mean, deviation = compute(values.mean(), values.std())
    price, error = float(mean), float(deviation) / math.sqrt(values.size)
    print(f"the price is {price:.3f} +- {error:.3f} on {mean.device.name}, and exactly {exact_price():.3f}")
    assert abs(price - exact_price()) < 4 * error


if __name__ == "__main__":
    main()
