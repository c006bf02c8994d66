"""Times whole processes, taking turns, and notes their peak memory."""

import os
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    runs: int = 1


def run_once(command):
    """A process's peak memory starts from its parent's, so a small one stands between."""
    done = subprocess.run([sys.executable, __file__, *map(str, command)], stdout=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"failed: {command}")
    return Cost(*map(float, done.stdout.split()))


def measure(command):
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    print(time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
    return process.returncode


def alternate(commands, rounds, patience, output=None):
    """The median cost of each named command. One that has used `patience` seconds is not run again.

    `output` is deleted before each run, or a command would pay for freeing what the last one wrote.
    """
    costs = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            if sum(cost.seconds for cost in costs[name]) < patience:
                if output:
                    output.unlink(missing_ok=True)
                costs[name].append(run_once(command))
                print(f"  {name}: {costs[name][-1].seconds:.2f} s", file=sys.stderr, flush=True)
    return {
        name: Cost(
            statistics.median(cost.seconds for cost in runs),
            statistics.median(cost.megabytes for cost in runs),
            len(runs),
        )
        for name, runs in costs.items()
    }


if __name__ == "__main__":
    sys.exit(measure(sys.argv[1:]))
