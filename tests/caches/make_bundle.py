"""Writes the sample of a bundle format: `python -m tests.caches.make_bundle FOLDER_OF_SMELT_AND_SMELTD`.

Run it once for each new format. The samples of released formats never change."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.caches.make import SAMPLES, compile_jobs, describe_jobs


def main() -> None:
    smelt = Path(sys.argv[1]).resolve() / "smelt"
    with tempfile.TemporaryDirectory(prefix="smelt") as name:
        folder = Path(name)
        env = compile_jobs(smelt, folder)
        jobs = describe_jobs(smelt, env, folder)
        subprocess.run([smelt, "cache", "export", folder / "bundle"], env=env, check=True)
        subprocess.run([smelt, "stop"], env=env, check=True)
        bundle = (folder / "bundle").read_bytes()
    version = int.from_bytes(bundle[12:16], "little")
    (SAMPLES / f"bundle-{version}.smeltbundle").write_bytes(bundle)
    (SAMPLES / f"bundle-{version}.json").write_text(json.dumps(jobs, indent=1, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
