#!/usr/bin/env bats
# Other people's MPI programs, as Debian ships them, across nodes.
# shellcheck disable=SC2030,SC2031,SC2154 # bats sets $output and $stderr
load helpers

# Each task waits for the other, so no worker can take both.
write_pool_script() {
    needs /usr/lib/python3/dist-packages/mpi4py
    cat >pool.py <<'END'
import os, socket, time
from mpi4py.futures import MPIPoolExecutor

def meet(task):
    os.mkdir(f"task{task}")
    while not os.path.exists(f"task{1 - task}"):
        time.sleep(0.01)
    return socket.gethostname()

if __name__ == "__main__":
    with MPIPoolExecutor() as pool:
        print(socket.gethostname(), *sorted(pool.map(meet, [0, 1])))
END
}

@test "mpi4py.futures spawns as many workers as the universe has room for" {
    write_pool_script
    launch 0 -np 1 -usize 3 -H n1,n2,n3,n4 /usr/bin/python3 pool.py
    equal "$output|$stderr" "n1 n2 n3|"
}

@test "python -m mpi4py.futures makes workers of the other ranks" {
    write_pool_script
    launch 0 -H n1,n2,n3 /usr/bin/python3 -m mpi4py.futures pool.py
    equal "$output|$stderr" "n1 n2 n3|"
}

@test "Rmpi spawns its workers" {
    needs /usr/lib/R/site-library/Rmpi
    cat >workers.R <<'END'
library(Rmpi)
mpi.spawn.Rslaves(nslaves = mpi.universe.size() - 1, needlog = FALSE, quiet = TRUE)
cat("workers:", unlist(mpi.remote.exec(mpi.get.processor.name())), "\n")
invisible(mpi.close.Rslaves(dellog = FALSE))
mpi.quit()
END
    launch 0 -np 1 -H n1,n2,n3 Rscript workers.R
    [[ $output == *"workers: n2 n3 "* ]]
}

# netpipe PROGRAM OPTION...: it has checked messages of each size, between two hosts.
netpipe() {
    needs "$1"
    launch 0 "${@:2}" -H n1,n2 "$1" -i -u 16 -n 2 -p 0 -o results
    equal "$(grep -E '^[01]: ' <<<"$output" | sort | xargs)" "0: n1 1: n2"
    says "Integrity check passed"
    never_says failed
}

@test "NetPIPE for Open MPI" { netpipe NPopenmpi; }

# MPICH 4.0 at times never leaves MPI_Finalize after messages between nodes, under any launcher.
# MPICH 5 has the same binary interface.
@test "NetPIPE for MPICH" {
    needs_mpi mpich5
    ln -s "$MINIRUN_CONDA/mpich5/lib/libmpi.so.12" libmpich.so.12
    netpipe NPmpich2 -x "LD_LIBRARY_PATH=$WORK:$MINIRUN_CONDA/mpich5/lib"
}

@test "advice on LD_LIBRARY_PATH is given only where it can work" {
    mkdir old new
    cc -shared -fPIC -x c -o old/libpart.so - <<<'int other;'
    cc -shared -fPIC -x c -o new/libpart.so - <<<'int part;'
    echo 'extern int part; int main(void) { return part; }' >main.c
    cc -o plain main.c -Lnew -lpart
    cc -o pinned main.c -Lnew -lpart -Wl,--disable-new-dtags,-rpath,"$WORK/old"
    launch 127 -x "LD_LIBRARY_PATH=$WORK/new" -n 1 ./pinned
    says "on LD_LIBRARY_PATH: the RPATH of ./pinned comes before that"
    launch 127 -x LD_LIBRARY_PATH=new -n 1 sh -c "cd / && exec $WORK/plain"
    says "write $WORK/new in LD_LIBRARY_PATH"
    launch 127 -x 'LD_LIBRARY_PATH=/one;/two' -n 1 ./plain
    says "/one (from LD_LIBRARY_PATH" "/two (from LD_LIBRARY_PATH"
    LD_LIBRARY_PATH=$WORK/new launch 127 -genvnone -n 1 ./plain
    says "your LD_LIBRARY_PATH was not forwarded"
}
