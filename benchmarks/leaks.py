"""Every model under every split and rebalancing, on labels that are pure noise.

.venv/bin/python -m benchmarks.leaks [--seeds 20] [--only TEXT]
"""

import argparse
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from tests.support.leaks import MODELS, REBALANCINGS, SPLITS, on_noise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--only", default="", help="run the combinations whose description has this text")
    arguments = parser.parse_args()
    threadpool_limits(1)
    found = []
    for combination in product(MODELS, SPLITS, REBALANCINGS):
        if arguments.only in str(combination):
            mean, error = on_noise(*combination, range(arguments.seeds))
            found.append(((mean - 0.5) / max(error, 1e-9), mean, str(combination)))
    excesses, means, _ = zip(*found, strict=True)
    print(f"{len(found)} combinations; mean balanced accuracy {np.mean(means):.3f}.")
    print(f"{sum(excess > 3 for excess in excesses)} lie over three standard errors above chance. The highest:")
    for excess, mean, combination in sorted(found, reverse=True)[:3]:
        print(f"{excess:.1f} errors, at {mean:.3f}: {combination}")


if __name__ == "__main__":
    main()
