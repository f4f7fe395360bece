"""Times launchers in turn on the same work, checks each result, and prints medians and ratios.

It runs inside the test cluster, started by tests/bench/run.
"""
import os
import re
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HYDRA = "mpiexec.mpich"
MPIRUN = "mpirun.openmpi --allow-run-as-root --oversubscribe"
LINE = "x" * 79 + "\n"
LINES_PER_RANK = 128 * 2**20 // len(LINE)
TEXT = Path.home() / "text"


@dataclass
class Work:
    name: str
    rounds: int
    commands: dict[str, str]  # minirun's comes first
    ratios: list[str]  # the others whose times minirun's is divided by
    output: str = ""  # a regular expression
    size: int = 0  # if not 0, the output is only counted


def hosts(count: int) -> str:
    return ",".join(f"n{i}:4" for i in range(1, count + 1))


def true_locally(ranks: int, rounds: int) -> Work:
    job = f"-n {ranks} /bin/true"
    commands = {"minirun": f"minirun {job}", "Hydra": f"{HYDRA} {job}", "floor": f"./floor {ranks} /bin/true"}
    if ranks == 1:  # with many short ranks, mpirun often hangs
        commands["mpirun"] = f"{MPIRUN} {job}"
    return Work(f"{ranks} x /bin/true", rounds, commands, ["Hydra"])


def hello(library: str, ranks: int, rounds: int) -> Work:
    peer, command = ("Hydra", HYDRA) if library == "mpich" else ("mpirun", MPIRUN)
    job = f"-n {ranks} ./probe-{library}"
    return Work(f"MPI hello, {ranks} ranks, {library}", rounds,
                {"minirun": f"minirun {job}", peer: f"{command} {job}"}, [peer],
                f"size={ranks} sum={ranks * (ranks - 1) // 2}\n")


def over_ssh(nodes: int, rounds: int, option: str, ratios: list[str]) -> Work:
    job = f"-hosts {hosts(nodes)} -n {4 * nodes} /bin/true"
    commands = {"minirun": f"minirun {option} {job}", "Hydra": f"{HYDRA} {job}"}
    if "floor" in ratios:
        commands["floor"] = f"./floor {nodes} ssh n% true"
    return Work(f"{nodes} nodes x 4 ranks over ssh {option}".strip(), rounds, commands, ratios)


def bulk(name: str, options: str, rounds: int) -> Work:
    job = f"{options} -n 4 cat {TEXT}"
    commands = {"minirun": f"minirun {job}", "Hydra": f"{HYDRA} {job}"}
    if not options:
        commands["floor"] = f"./floor 4 cat {TEXT}"
    label = len("[0] ") if options == "-l" else 0
    return Work(f"512 MiB {name}", rounds, commands, ["Hydra"],
                size=4 * LINES_PER_RANK * (len(LINE) + label))


WORKS = [
    true_locally(1, 301),
    true_locally(64, 151),
    hello("mpich", 2, 21),
    hello("openmpi", 2, 9),
    hello("mpich", 64, 5),
    hello("openmpi", 64, 3),
    over_ssh(16, 21, "", ["Hydra", "floor"]),
    over_ssh(64, 7, "", ["Hydra", "floor"]),
    bulk("from 4 local ranks", "", 5),
    bulk("from 4 local ranks, labelled", "-l", 3),
    bulk("from 4 nodes", "-hosts n1,n2,n3,n4", 5),
    Work("--check of 64 nodes", 3, {"minirun": f"minirun --check -hosts {hosts(64)}",
                                    "launch": f"minirun -hosts {hosts(64)} -ppn 1 /bin/true"},
         ["launch"], r"(?s)(.*NODES.* ok.*)?"),
    over_ssh(16, 15, "--reuse-ssh", ["Hydra"]),
    over_ssh(64, 5, "--reuse-ssh", ["Hydra"]),
]


def time_once(work: Work, command: str) -> float:
    """Hydra's stdin stays open and silent, because it may die of SIGPIPE when it passes on an EOF."""
    began = time.perf_counter()
    with subprocess.Popen(command.split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        assert job.stdout
        if work.size:
            counted = int(subprocess.run(["wc", "-c"], stdin=job.stdout, capture_output=True, check=True).stdout)
            # Hydra tears lines, and labels each part.
            right = counted == work.size or (command.startswith(f"{HYDRA} -l") and counted > work.size)
        else:
            right = re.fullmatch(work.output, job.stdout.read().decode()) is not None
        status = job.wait()
    took = time.perf_counter() - began
    if status != 0 or not right:
        sys.exit(f"{command}: status {status}, {'right' if right else 'wrong'} output")
    return took


def compare(work: Work) -> None:
    time_once(work, work.commands["minirun"])  # fills caches, and opens ssh's masters
    times: dict[str, list[float]] = {name: [] for name in work.commands}
    for _ in range(work.rounds):
        for name, command in work.commands.items():
            times[name].append(time_once(work, command))
    medians = {name: statistics.median(each) for name, each in times.items()}
    others = ", ".join(f"{name} {medians[name] * 1000:.1f}" for name in list(medians)[1:])
    ratios = ", ".join(f"{medians['minirun'] / medians[name]:.2f} x {name}" for name in work.ratios)
    print(f"| {work.name} | {medians['minirun'] * 1000:.1f} | {others} | {ratios} |", flush=True)


def field(pid: int, file: str, name: str) -> int:
    found = re.search(rf"^{name}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text(), re.M)
    assert found
    return int(found[1])


def cpu_nanoseconds(pid: int) -> int:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))


def footprint(library: str) -> None:
    with subprocess.Popen(["minirun", "-H", "n1", f"./probe-{library}", "hold"], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        assert job.stdout and job.stdout.readline() == b"rank 0 holds\n"
        listing = subprocess.run(["procs", "n1"], capture_output=True, text=True, check=True).stdout
        pids = [int(line.split()[0]) for line in listing.splitlines() if "libexec/minirun/" in line]
        assert len(pids) == 2
        before = sum(map(cpu_nanoseconds, pids))
        time.sleep(5)
        idle = (sum(map(cpu_nanoseconds, pids)) - before) / 1e6
        resident = sum(field(pid, "status", "VmRSS") for pid in pids) * 1024 / 1e6
        job.terminate()
    print(f"keeper and daemon, one {library} rank: {resident:.1f} MB resident, "
          f"{idle:.1f} ms of CPU in 5 idle seconds")


def main() -> None:
    pattern = sys.argv[1] if len(sys.argv) > 1 else ""
    TEXT.write_text(LINE * LINES_PER_RANK)
    print(f"{os.cpu_count()} CPUs\n\n| Work | minirun, ms | Others, ms | Ratio |\n|---|--:|---|---|")
    for work in WORKS:
        if re.search(pattern, work.name):
            compare(work)
    print()
    if re.search(pattern, "footprint"):
        footprint("mpich")
        footprint("openmpi")


if __name__ == "__main__":
    main()
