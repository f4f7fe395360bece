// Rank 1 waits in a method of a template, which the compiler inlines. The others wait for it.
#include <fstream>
#include <mpi.h>
#include <string>

namespace mesh {
template <typename Cell> struct Grid {
    Cell border;
    __attribute__((always_inline)) void fetch(int from)
    {
        MPI_Recv(&border, 1, MPI_DOUBLE, from, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE); // receive
    }
};

__attribute__((noinline)) double advance(Grid<double> &grid)
{
    grid.fetch(0); // fetch
    return grid.border;
}
} // namespace mesh

int main(int argc, char **argv)
{
    int rank = 0;
    mesh::Grid<double> grid{};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    std::ofstream("ready." + std::to_string(rank)).close();
    if (rank == 1 && mesh::advance(grid) > 0)
        return 1;
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
