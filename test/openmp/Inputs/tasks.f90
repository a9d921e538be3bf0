! Each task of the loop starts from its own copy of the scale.
function scaled(x, n) result(total) bind(c)
  use iso_c_binding
  implicit none
  integer(c_int), value :: n
  real(c_double) :: x(n), total, out(n), scale
  integer :: i
  out = 0
  scale = x(1)
  !$omp parallel num_threads(2)
  !$omp single
  !$omp taskloop grainsize(4) firstprivate(scale) shared(out, x)
  do i = 3, n, 3
    scale = scale * x(i)
    out(i) = scale
  end do
  !$omp end taskloop
  !$omp task firstprivate(scale) shared(out, x) depend(out: out)
  out(1) = scale * x(5)
  !$omp end task
  !$omp task shared(out, x) depend(in: out) if(n < 0)
  out(2) = out(1) * x(6)
  !$omp end task
  !$omp end single
  !$omp end parallel
  total = sum(out)
end function
