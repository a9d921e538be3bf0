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

module buffers
  real(8), allocatable :: sent(:)
  real(8) :: got(4)
  integer :: requests(2), before, after
end module

subroutine open_halo() bind(c)
  use buffers
  implicit none
  include 'mpif.h'
  integer :: rank, ranks, error
  call mpi_comm_rank(MPI_COMM_WORLD, rank, error)
  call mpi_comm_size(MPI_COMM_WORLD, ranks, error)
  before = mod(rank + ranks - 1, ranks)
  after = mod(rank + 1, ranks)
  allocate(sent(5))
  call mpi_recv_init(got, 4, MPI_DOUBLE_PRECISION, before, 0, MPI_COMM_WORLD, requests(1), error)
  call mpi_send_init(sent(2), 4, MPI_DOUBLE_PRECISION, after, 0, MPI_COMM_WORLD, requests(2), error)
end subroutine

subroutine close_halo() bind(c)
  use buffers
  integer :: error
  call mpi_request_free(requests(1), error)
  call mpi_request_free(requests(2), error)
end subroutine

subroutine halo(in, out) bind(c)
  use buffers
  implicit none
  include 'mpif.h'
  real(8) :: in(12), out(12)
  integer :: step, first, second, own, message, count, error, status(MPI_STATUS_SIZE)
  logical :: done
  got = in(1:4)
  do step = 1, 2
    sent(2:5) = got
    call mpi_startall(2, requests, error)
    call mpi_waitany(2, requests, first, status, error)
    call mpi_waitany(2, requests, second, status, error)
  end do
  if (first + second == 3) out(1:4) = got
  call mpi_ssend_init(in(5), 3, MPI_DOUBLE_PRECISION, after, 1, MPI_COMM_WORLD, own, error)
  call mpi_start(own, error)
  call mpi_mprobe(before, 1, MPI_COMM_WORLD, message, status, error)
  call mpi_get_elements(status, MPI_DOUBLE_PRECISION, count, error)
  if (count == 3) call mpi_mrecv(out(5), count, MPI_DOUBLE_PRECISION, message, status, error)
  done = .false.
  do while (.not. done)
    call mpi_test(own, done, status, error)
  end do
  call mpi_request_free(own, error)
  out(8:10) = in(8:10)
  call mpi_sendrecv_replace(out(8), 3, MPI_DOUBLE_PRECISION, after, 2, before, 2, MPI_COMM_WORLD, &
                            status, error)
end subroutine
