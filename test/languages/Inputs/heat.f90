! Assumed-shape, allocatable and automatic arrays, derived types and array intrinsics.
module heat
  use iso_c_binding
  implicit none

  type :: rod
    integer :: steps
    real(c_double) :: rate
    real(c_double), allocatable :: u(:)
  end type

contains

  subroutine diffuse(u, rate)
    real(c_double), intent(inout) :: u(:)
    real(c_double), intent(in) :: rate
    integer :: n
    n = size(u)
    u(2:n - 1) = u(2:n - 1) + rate*u(2:n - 1)*(u(1:n - 2) - 2*u(2:n - 1) + u(3:n))
  end subroutine

  real(c_double) function evolve(x, n) bind(c)
    integer(c_int), value :: n
    real(c_double), intent(in) :: x(n)
    type(rod) :: bar
    integer :: step
    allocate (bar%u(n))
    bar%u = x
    bar%rate = 0.1*x(1)
    bar%steps = 4
    do step = 1, bar%steps
      call diffuse(bar%u, bar%rate)
      call diffuse(bar%u(1:n:2), bar%rate)
    end do
    evolve = sum(bar%u**2) + maxval(bar%u)
  end function

  real(c_double) function algebra(x, n) bind(c)
    integer(c_int), value :: n
    real(c_double), intent(in) :: x(n)
    real(c_double), allocatable :: a(:, :), v(:)
    real(c_double) :: w(n)
    integer :: i, j
    allocate (a(n, n))
    do j = 1, n
      do i = 1, n
        a(i, j) = sin(x(i)*x(j)**i)
      end do
    end do
    v = matmul(transpose(a), x)
    w = merge(v, -v, x > 0.7)
    algebra = dot_product(w, exp(x)) + product(x) + sqrt(sum(w*w))
    deallocate (a)
  end function

end module
