"""The rules of a trial, checked after every step of seeded worlds that lose messages and kill processes.

PYTHONPATH=test python benchmarks/hostile_world.py [TRIALS] [FIRST_SEED]
"""

import json
import sys
from collections import Counter
from multiprocessing import Pool

from support.hostile.rules import BrokenRule
from support.hostile.world import TRIALS_PER_WORLD, simulate


def one_world(seed: int) -> Counter[str]:
    try:
        return simulate([seed])
    except BrokenRule as error:
        print(error, file=sys.stderr, flush=True)
        return Counter(broken=1)


if __name__ == "__main__":
    trials, first = (int(word) for word in [*sys.argv[1:], *["100000", "10000"][len(sys.argv) - 1 :]])
    with Pool() as pool:
        seeds = range(first, first + trials // TRIALS_PER_WORLD)
        counts = sum(pool.imap_unordered(one_world, seeds, chunksize=10), Counter[str]())
    print(json.dumps({"worlds": len(seeds), "broken": 0} | counts))
    sys.exit(bool(counts["broken"]))
