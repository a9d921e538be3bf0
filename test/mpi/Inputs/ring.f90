subroutine ring(in, out) bind(c)
  implicit none
  include 'mpif.h'
  real(8) :: in(12), out(12), all(4), factor
  integer :: rank, ranks, before, after, error, requests(2), status(MPI_STATUS_SIZE)
  call mpi_comm_rank(MPI_COMM_WORLD, rank, error)
  call mpi_comm_size(MPI_COMM_WORLD, ranks, error)
  before = mod(rank + ranks - 1, ranks)
  after = mod(rank + 1, ranks)
  call mpi_irecv(out(1), 3, MPI_DOUBLE_PRECISION, before, 0, MPI_COMM_WORLD, requests(1), error)
  call mpi_isend(in(1), 3, MPI_DOUBLE_PRECISION, after, 0, MPI_COMM_WORLD, requests(2), error)
  call mpi_waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call mpi_sendrecv(in(4), 3, MPI_REAL8, before, 1, out(4), 3, MPI_REAL8, MPI_ANY_SOURCE, 1, &
                    MPI_COMM_WORLD, status, error)
  call mpi_barrier(MPI_COMM_WORLD, error)
  call mpi_allreduce(MPI_IN_PLACE, out(7), 2, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
  factor = in(9)
  call mpi_bcast(factor, 1, MPI_DOUBLE_PRECISION, 0, MPI_COMM_WORLD, error)
  out(9) = out(9) * factor
  call mpi_gather(in(10), 1, MPI_DOUBLE_PRECISION, all, 1, MPI_DOUBLE_PRECISION, 0, &
                  MPI_COMM_WORLD, error)
  if (rank == 0) all(1:ranks) = all(1:ranks)**2
  call mpi_scatter(all, 1, MPI_DOUBLE_PRECISION, out(10), 1, MPI_DOUBLE_PRECISION, 0, &
                   MPI_COMM_WORLD, error)
end subroutine
