"""Many clients on a cache that is over its limit: nothing may fail, and nothing may grow."""

import argparse
import os
import random
import time
from pathlib import Path
from statistics import median
from typing import NamedTuple

from tests.soak.farm import Farm, conclude, running_farm

MIB = 1 << 20
POPULAR_MODELS = 100
SAMPLE_SECONDS = 0.25
# What the last third of the run may have over the middle one. The first warms the daemon up.
MEMORY_MARGIN, DESCRIPTOR_MARGIN = 1.15, 16


class Sample(NamedTuple):
    memory: float
    descriptors: float  # other than connections
    connections: float
    database: float
    log: float


def take_sample(farm: Farm, pid: int) -> Sample:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    sockets = others = 0
    for path in Path(f"/proc/{pid}/fd").iterdir():
        try:
            is_socket = os.readlink(path).startswith("socket:")
        except FileNotFoundError:
            continue
        sockets, others = sockets + is_socket, others + (not is_socket)
    sizes = [Path(f"{farm.database}{suffix}").stat().st_size / MIB for suffix in ("", "-wal")]
    sizes[0] += farm.chunks.stat().st_size / MIB
    return Sample(pages * os.sysconf("SC_PAGESIZE") / MIB, others, sockets, *sizes)


def choose_model(chance: random.Random) -> int:
    return chance.randrange(POPULAR_MODELS if chance.random() < 0.7 else 1 << 40)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", type=float)
    parser.add_argument("--clients", type=int, default=256)
    parser.add_argument("--cache-mib", type=int, default=256)
    arguments = parser.parse_args()

    with running_farm(f"--cache-size={arguments.cache_mib}M") as farm:
        pid = farm.stats()["server_pid"]
        idle, samples = take_sample(farm, pid), []
        with farm.under_load(arguments.clients, choose_model):
            end = time.monotonic() + arguments.seconds
            while time.monotonic() < end:
                samples.append(take_sample(farm, pid))
                time.sleep(SAMPLE_SECONDS)
        time.sleep(5)
        after, stats = take_sample(farm, pid), farm.stats()

        third = len(samples) // 3
        first, middle, last = (
            Sample(*map(median, zip(*samples[part * third :][:third], strict=True))) for part in range(3)
        )
        peak = Sample(*map(max, zip(*samples, strict=True)))
        print(f"{arguments.clients} clients: {dict(farm.outcomes)}")
        print({key: stats[key] for key in ("requests", "compiles", "evictions", "busy", "restarts")})
        print(f"{'MiB, or a count':18}" + "".join(f"{name:>13}" for name in Sample._fields))
        rows = {"median, 1st third": first, "2nd": middle, "3rd": last, "peak": peak, "afterwards": after}
        for name, row in rows.items():
            print(f"{name:18}" + "".join(f"{value:13.1f}" for value in row))
        checks = {
            "the cache was over its limit": stats["evictions"] > 0,
            "the server never restarted": stats["restarts"] == 0,
            "memory is flat": last.memory <= middle.memory * MEMORY_MARGIN,
            "descriptors are flat": last.descriptors <= middle.descriptors + DESCRIPTOR_MARGIN,
            "every connection was closed": after.connections <= idle.connections,
            "the database was within its limit throughout": max(peak.database, after.database)
            <= arguments.cache_mib,
        }
        conclude(checks | farm.final_checks())


if __name__ == "__main__":
    main()
