"""Compares each MPI library under minirun and under its own launcher: its messages, and its start.

It runs inside the test cluster, started by tests/bench/run.
"""
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

from compare import Work, compare

CONDA = os.environ["MINIRUN_CONDA"]
ROUNDS = 5
# Each library's own launcher, and how that binds each rank to a core.
LAUNCHERS = {
    "openmpi": ("mpirun.openmpi --allow-run-as-root", "--bind-to core"),
    "openmpi5": (f"{CONDA}/openmpi5/bin/mpirun --allow-run-as-root", "--bind-to core"),
    "mpich": ("mpiexec.mpich", "-bind-to core"),
    "mpich5": (f"{CONDA}/mpich5/bin/mpiexec", "-bind-to core"),
    "mvapich": (f"{CONDA}/mvapich/bin/mpiexec", "-bind-to core"),
    "intel": (f"{CONDA}/intel/bin/mpiexec", "-genv I_MPI_PIN_DOMAIN core"),
}


def run_once(command: str) -> list[float]:
    with subprocess.Popen(command.split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout
        output = job.stdout.read()
        if job.wait() != 0:
            sys.exit(f"{command}: status {job.returncode}")
    return [float(word) for word in output.split()]


def compare_messages(library: str, is_bound: bool) -> None:
    own, binding = LAUNCHERS[library]
    commands = [f"minirun {'--bind-to core' * is_bound}", f"{own} {binding * is_bound}"]
    runs = [[run_once(f"{command} -n 2 ./exchange-{library}") for command in commands] for _ in range(ROUNDS)]
    cells = []
    for measure in range(3):
        ours, theirs = ([run[launcher][measure] for run in runs] for launcher in range(2))
        usual = statistics.median(theirs)
        noise = (max(theirs) - min(theirs)) / usual
        cells.append(f"{statistics.median(ours) / usual:.2f} of {usual:.3g} us, noise {noise:.2f}")
    print(f"| {library}, {'both bound' if is_bound else 'defaults'} | {' | '.join(cells)} |", flush=True)


def quick_hello(library: str) -> Work:
    job = f"-n 2 ./probe-{library}"
    commands = {"minirun": f"minirun --quick-start {job}", "own": f"{LAUNCHERS[library][0]} {job}",
                "without": f"minirun {job}"}
    return Work(f"--quick-start, {library}", ROUNDS, commands, ["own"], "size=2 sum=1\n")


def main() -> None:
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    libraries = [name for name in LAUNCHERS if Path(f"exchange-{name}").exists()]
    print("\n| Messages | Round trip of 8 bytes | Of 1 MiB | Allreduce |\n|---|---|---|---|")
    for library in libraries:
        if re.search(pattern, f"messages, {library}"):
            compare_messages(library, True)
            compare_messages(library, False)
    print("\n| Hello on 2 ranks | minirun, ms | Others, ms | Ratio |\n|---|--:|---|---|")
    for work in map(quick_hello, libraries):
        if re.search(pattern, work.name):
            compare(work)


if __name__ == "__main__":
    main()
