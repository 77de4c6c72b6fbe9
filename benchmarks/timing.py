"""Timing a whole command, as someone who waits for it would."""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path


@dataclass(frozen=True)
class Timing:
    seconds: float
    gigabytes: float  # peak resident memory
    longest_silence: float  # between two signs of progress, once the work has begun
    log: str

    @property
    def counts(self) -> dict[str, int]:
        return {name: int(n) for name, n in re.findall(r"(?m)^(\w+_COUNT):\t(\d+)$", self.log)}

    @property
    def phases(self) -> str:
        found = re.findall(r"(?m)([A-Z][^\n.]*): ([\d.]+) s$", self.log)
        return ", ".join(f"{label} {seconds}" for label, seconds in found)


def timed(command: list[str]) -> Timing:
    """One run, in a new folder, where its outputs go."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=Path(folder), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        log, heard = b"", []
        while process.stdout and (more := os.read(process.stdout.fileno(), 65_536)):
            log += more
            heard.append(time.perf_counter())
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    if status:
        sys.exit(f"{' '.join(command)} failed:\n{log.decode()}")
    silence = max((b - a for a, b in pairwise(heard[1:])), default=0.0)
    return Timing(seconds, usage.ru_maxrss / 2**20, silence, log.decode())
