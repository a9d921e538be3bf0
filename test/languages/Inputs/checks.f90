! Compares both modes with central differences, and their values with the plain call's.
module checks
  use adlir
  implicit none
  integer, parameter :: n = 6
  real(8), parameter :: start(n) = [0.31d0, 1.27d0, 0.74d0, 1.93d0, 0.58d0, 1.12d0]
  integer :: failures = 0
  abstract interface
    real(8) function objective(x)
      real(8), intent(in) :: x(6)
    end function
  end interface
contains
  subroutine expect(name, got, wanted, tolerance)
    character(*), intent(in) :: name
    real(8), intent(in) :: got(:), wanted(:), tolerance
    if (all(abs(got - wanted) <= tolerance*maxval(abs(wanted))) .and. any(wanted /= 0)) return
    print *, name, ' gives', got, ' and not', wanted
    failures = failures + 1
  end subroutine

  function differences(f) result(slopes)
    procedure(objective) :: f
    real(8) :: slopes(n), step(n)
    integer :: i
    do i = 1, n
      step = 0
      step(i) = 1d-6
      slopes(i) = (f(start + step) - f(start - step))/2d-6
    end do
  end function

  subroutine check(name, f)
    character(*), intent(in) :: name
    procedure(objective) :: f
    real(8) :: y, g(n), along, dy
    call ad_gradient(f, start, y, g)
    call expect(name//': the value', [y], [f(start)], 1d-14)
    call expect(name//': the gradient', g, differences(f), 1d-7)
    call ad_jvp(f, start, 1/start, along, dy)
    call expect(name//': the tangent', [along, dy], [y, sum(g/start)], 1d-12)
  end subroutine
end module
