"""Counts what the launch host sends, and the launcher's CPU time, with relays and without.

It runs inside the test cluster, started by tests/bench/run.
"""
import os
import re
import subprocess
import sys
from pathlib import Path

SIZE = 8 * 2**20
PUBLISHER = """#!/bin/bash
ask() { echo "cmd=$*" >&"$PMI_FD" && read -r reply <&"$PMI_FD"; }
ask init pmi_version=1
printf -v value '%01000d' "$PMI_RANK"
for ((i = 0; i < $1; i++)); do ask put "key=$PMI_RANK-$i" "value=$value"; done
ask barrier_in
ask get "key=0-0"
[[ $reply == *rc=0* ]] && ask finalize
"""
STAND_IN = '#!/bin/sh\neval "$2"\n'  # like ssh HOST COMMAND, but every host is this one


def bytes_sent() -> int:
    found = re.search(r"eth0:((?: +\d+){9})", Path("/proc/net/dev").read_text())
    assert found
    return int(found[1].split()[-1])


def measure(arguments: str) -> tuple[float, float]:
    """Returns the bytes that left the launch host, and the CPU seconds of the launcher alone."""
    before = bytes_sent()
    with subprocess.Popen(["minirun", *arguments.split()], stdin=subprocess.DEVNULL) as job:
        os.waitid(os.P_PID, job.pid, os.WEXITED | os.WNOWAIT)
        ticks = Path(f"/proc/{job.pid}/stat").read_text().split()[13:15]
        if job.wait() != 0:
            sys.exit(f"minirun {arguments}: status {job.returncode}")
    return bytes_sent() - before, sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def main() -> None:
    if not re.search(sys.argv[1] if len(sys.argv) > 1 else "", "relays"):
        return
    Path("data").write_bytes(os.urandom(SIZE))
    for name, text in ("publisher", PUBLISHER), ("stand-in", STAND_IN):
        Path(name).write_text(text)
        Path(name).chmod(0o755)
    print("\n| Relays | With | With --fanout 0 | Ratio |\n|---|--:|--:|--:|")
    for name, job, size in (("a file of 8 MiB", "--ship-file data true", SIZE),
                            ("a fence of 8 MB", "./publisher 125", 64 * 125 * 1000)):
        relayed, direct = (measure(f"{option} -H n[1-64] {job}")[0] / size for option in ("", "--fanout 0"))
        print(f"| copies of {name}, for 64 nodes | {relayed:.1f} | {direct:.1f} | {relayed / direct:.2f} |", flush=True)
    job = "--launcher-exec ./stand-in -H d[1-200] ./publisher 40"
    relayed, direct = (measure(f"{option} {job}")[1] for option in ("", "--fanout 0"))
    print(f"| the launcher's CPU seconds, for 200 daemons and 8 MB | {relayed:.2f} | {direct:.2f} | {relayed / direct:.2f} |")


if __name__ == "__main__":
    main()
