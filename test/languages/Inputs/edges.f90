! The runtime's operations at their edges. A request must return the plain call's value.
module edges
  use iso_c_binding
  implicit none
contains

  real(c_double) function allocated_twice(x, n) result(y) bind(c)
    integer(c_int), value :: n
    real(c_double), intent(in) :: x(n)
    real(c_double), allocatable :: a(:)
    character(40) :: message
    integer :: status
    allocate (a, source=x)
    allocate (a, source=2*x(1:3), stat=status, errmsg=message)
    y = sum(a*a)*status*size(a)*len_trim(message)*ichar(message(1:1))
    allocate (a(2), source=x(1), stat=status)
    y = y + status*size(a)*a(n)
  end function

  real(c_double) function extremes(x, n) result(y) bind(c)
    integer(c_int), value :: n
    real(c_double), intent(in) :: x(n)
    real(c_double) :: w(n), none
    integer :: place(1)
    y = x(1)
    if (maxval(x, mask=x > 5) == -huge(y)) y = y*x(2)
    if (minval(x(1:n - 8)) == huge(y)) y = y*x(3)
    none = transfer(-1_c_int64_t, none)
    w = x
    w(1) = none
    place = maxloc(x)
    y = y + maxval(w)*minval(w) + place(1)*x(4)
    w = none
    if (maxval(w) /= maxval(w)) y = 2*y
  end function

  real(c_double) function rounding(x, n) result(y) bind(c)
    integer(c_int), value :: n
    real(c_double), intent(in) :: x(n)
    real(c_double) :: w(n), a(2, 4)
    w = x
    w(2) = 0
    a = reshape(x, int([2, n/4*2], 2))
    y = sum(x) + norm2(x) + 1d-200*norm2(1d200*w) + product(w) + product(x, mask=x > 0.5)
    y = y + dot_product(x, w) + sum(matmul(a, x(1:4)))
  end function

  ! Of sums that cancel, in single precision.
  real(c_double) function cancelling(x, n) result(y) bind(c)
    integer(c_int), value :: n
    real(c_double), intent(in) :: x(n)
    real(c_float) :: w(n), a(2, n), b(2)
    w = real(x, c_float)
    w(1) = 1e4*w(1)
    w(n) = -w(1)
    a(1, :) = w
    a(2, :) = 1/w
    b = matmul(a, a(2, :))
    y = real(sum(w), c_double) + norm2(w) + dot_product(w, abs(w)) + product(w) + b(1) + b(2)
    b = matmul(a(:, 1:n:2), w(1:n:2))
    y = y + b(1) + b(2)
    b = matmul(a, w)
    y = y + b(1) + b(2)
  end function

  real(c_double) function length(x) bind(c)
    real(c_double), intent(in) :: x(3)
    length = norm2(x)
  end function

end module
