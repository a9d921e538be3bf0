! Steps of a nonlinear relaxation, with the constructs as flang writes them.
function relax(x, n) result(total) bind(c)
  use iso_c_binding
  implicit none
  integer(c_int), value :: n
  real(c_double), intent(in) :: x(n)
  real(c_double) :: total, u(n), next(n), rate, largest, product, bins(2)
  integer :: i, step
  u = x
  next = x
  rate = 0.1d0 * x(1)
  total = 0
  largest = 0
  product = 1
  bins = 0
  do step = 1, 3
    !$omp parallel if(n > 10)
    !$omp do schedule(dynamic, 100)
    do i = 2, n - 1
      next(i) = u(i) + rate * u(i) * (u(i - 1) - 2 * u(i) + u(i + 1))
    end do
    !$omp do
    do i = 1, n
      u(i) = next(i)
    end do
    !$omp end parallel
  end do
  !$omp parallel do reduction(+:total)
  do i = 1, n
    total = total + sin(u(i))
  end do
  !$omp parallel do reduction(max:largest)
  do i = 1, n
    largest = max(largest, u(i) + merge(1, 0, i == 77))
    !$omp critical
    product = product * (1 + 1d-3 * u(i))
    !$omp end critical
    !$omp atomic
    bins(1 + mod(i, 2)) = bins(1 + mod(i, 2)) + u(i)
  end do
  total = total * largest + product * bins(1)
end function
