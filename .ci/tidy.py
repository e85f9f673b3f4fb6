"""Runs clang-tidy on every file of a build directory, except those that passed before with the same input."""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "binwake" / "tidy-passed"


def fingerprint(build: str, entry: dict[str, str]) -> str:
    """Covers the tool, its configuration, the flags and every included byte, but not where the checkout is."""
    command = shlex.split(entry["command"])
    output_at = command.index("-o")
    command[output_at + 1] = "-"
    sources = subprocess.run([*command, "-E", "-frewrite-includes"], cwd=entry["directory"], capture_output=True)
    version = subprocess.check_output(["clang-tidy", "--version"]).split(b"Host CPU")[0]
    config = subprocess.check_output(["clang-tidy", "-p", build, "--dump-config", entry["file"]])
    everything = b"\0".join([version, config, entry["command"].encode(), sources.stdout, sources.stderr])
    return hashlib.sha256(everything.replace(bytes(ROOT), b"")).hexdigest()


def check(build: str, entry: dict[str, str]) -> bool:
    marker = PASSED / fingerprint(build, entry)
    if marker.exists():
        return True
    result = subprocess.run(["clang-tidy", "-p", build, "--quiet", entry["file"]], capture_output=True, text=True)
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    marker.touch()
    return True


def main(build: str) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    entries = json.loads(Path(build, "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        outcomes = list(pool.map(partial(check, build), entries))
    print(f"{sum(outcomes)} of {len(outcomes)} files are clean")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
