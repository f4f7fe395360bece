! Rank 1 waits in a module's procedure, through mpi_f08. The others wait for it, through mpif.h.
module halo
  use mpi_f08
contains
  subroutine fetch_border()
    integer :: border
    call MPI_Recv(border, 1, MPI_INTEGER, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ! receive
  end subroutine
end module

program solver
  use halo, only: fetch_border
  include 'mpif.h'
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  open(10, file='ready.' // achar(iachar('0') + rank))
  close(10)
  if (rank == 1) call fetch_border()
  call MPI_Barrier(MPI_COMM_WORLD, error) ! barrier
  call MPI_Finalize(error)
end program
