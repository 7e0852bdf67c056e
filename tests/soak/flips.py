"""Flips random bits of a cache: each job must still get its right artifact, and be cached again."""

import argparse
import random

from tests.soak.farm import conclude, running_farm

MODELS = [0, 1, 2]
# A file with another application id or a later format is refused, not set aside: it may be sound.
IDENTITY = {*range(60, 64), *range(68, 72)}


def interesting_offsets(database: bytes) -> list[int]:
    """Those near zeros, which are the database's own bytes more often than weights or free space."""
    return [
        offset
        for offset, byte in enumerate(database)
        if byte and offset not in IDENTITY and (offset < 16384 or 0 in database[offset - 24 : offset + 24])
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flips", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    chance, set_aside = random.Random(arguments.seed), 0

    with running_farm() as farm:
        for model in MODELS:
            farm.compile(model)
        farm.daemon.stop()
        sound = farm.database.read_bytes()
        chunks = farm.chunks.read_bytes()
        offsets = interesting_offsets(sound)
        for _ in range(arguments.flips):
            offset, bit, damaged = chance.choice(offsets), chance.randrange(8), bytearray(sound)
            damaged[offset] ^= 1 << bit
            for path in farm.database.parent.iterdir():
                path.unlink()
            farm.database.write_bytes(damaged)
            farm.chunks.write_bytes(chunks)
            farm.start()
            # A third round, as damage that the last job meets can cost the earlier ones their place.
            rounds = [{farm.compile(model) for model in [*MODELS, 3]} for _ in range(3)]
            if farm.daemon.stop() != 0 or rounds[-1] != {"hit"} or any("error" in row for row in rounds):
                farm.errors.append(
                    f"bit {bit} of byte {offset}, in {sound[offset - 20 : offset + 20]!r}: {rounds}"
                )
            set_aside += any(farm.database.parent.glob("*.damaged-*"))
        print(f"{arguments.flips} flips, {set_aside} databases set aside: {dict(farm.outcomes)}")
        for error in farm.errors:
            print(error)
        conclude({"every job got its right artifact unseen, and was cached again": not farm.errors})


if __name__ == "__main__":
    main()
