"""Kills the daemon at random moments while clients compile, and checks that nothing was lost."""

import argparse
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from tests.soak.farm import Farm, conclude, running_farm

LONGEST_LIFE_SECONDS = 0.6
SUPERVISOR_SHARE = 0.1


def kill_server(farm: Farm) -> None:
    while True:
        with suppress(ProcessLookupError):
            if pid := farm.server_pid():
                os.kill(pid, signal.SIGKILL)
                break
        time.sleep(0.001)
    while farm.server_pid() == pid:
        time.sleep(0.001)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    moments, supervisor_kills = random.Random(arguments.seed), 0

    with running_farm("--cache-size=100G") as farm:
        # The range grows, so that about half of the jobs are new throughout.
        with farm.under_load(arguments.clients, lambda chance: chance.randrange(2 * len(farm.answers) + 20)):
            for _ in range(arguments.kills):
                time.sleep(moments.uniform(0, LONGEST_LIFE_SECONDS))
                if moments.random() < SUPERVISOR_SHARE:
                    supervisor_kills += 1
                    farm.daemon.stop(signal.SIGKILL)
                    farm.start()
                else:
                    kill_server(farm)
        print(f"{arguments.kills} kills, {supervisor_kills} of them of the supervisor: {dict(farm.outcomes)}")
        print(f"{len(farm.answers)} distinct jobs, {farm.stats()['cache_bytes'] >> 20} MiB of cache")
        with ThreadPoolExecutor(4) as threads:
            again = set(threads.map(farm.compile, list(farm.answers)))
            fresh = set(threads.map(lambda seed: farm.compile(seed, "--no-cache"), list(farm.answers)))
        checks = {
            "every answered job is a hit with the same bytes": again == {"hit"},
            "an undisturbed compile gives those bytes too": fresh == {"miss"},
        }
        conclude(checks | farm.final_checks())


if __name__ == "__main__":
    main()
