! BLAS through implicit interfaces, with their hidden string lengths, and on array sections.
function layers(x, n) bind(c)
  use iso_c_binding
  integer(c_int), value :: n
  real(c_double), intent(in) :: x(n)
  real(c_double) :: layers, a(2, 4), gram(2, 2), v(4)
  real(c_double), allocatable :: b(:, :)
  real :: narrow(2)
  double precision, external :: ddot, dnrm2
  real, external :: sdot
  integer :: step

  a = reshape(x, [2, 4])
  allocate (b(2, 2))
  gram = 1
  call dsyrk('Lower', 'No transpose', 2, 4, x(1), a, 2, x(2), gram, 2)
  do step = 1, 3
    call dgemm('N', 'T', 2, 2, 3, 0.5d0, a, 2, a(1, 2), 2, 0d0, b, 2)
    call dtrsm('Right', 'L', 'T', 'N', 2, 2, x(3), gram, 2, b, 2)
    call dgemv('T', 2, 4, 1d0, a, 2, b, 2, 0d0, v, -1)
    call dger(2, 4, -0.1d0, b(:, 2), 1, v, 1, a, 2)
    call dscal(4, a(1, 1), a(2, :), 1)
  end do
  narrow = [1.5, 2.0]
  layers = ddot(4, a(1, :), 1, v, 1) + dnrm2(8, a, 1) * sdot(2, narrow, 1, narrow, 1)
end function
