! Each request of the module, against closed forms.
module procedures
  use adlir
  implicit none
contains
  real(8) function cubic(x)
    real(8), intent(in) :: x(:)
    cubic = x(1)**2*x(2) + x(2)*x(3)**3
  end function

  subroutine polar(p, y)
    real(8), intent(in) :: p(2)
    real(8), intent(out) :: y(:)
    y = [p(1)*cos(p(2)), p(1)*sin(p(2)), p(1)**2]
  end subroutine

  function column_norms(a) result(norms)
    real, intent(in) :: a(:, :)
    real :: norms(size(a, 2))
    norms = sum(a**2, 1)*ad_detach(a(1, 1))
  end function

  subroutine decay(rate, y)
    real(8), intent(in) :: rate
    real(8), intent(out) :: y
    integer :: step
    y = 1
    do step = 1, 1000
      call ad_checkpoint()
      y = y*(1 - rate*y/1000)
    end do
  end subroutine

  real(8) function cube_root(a)
    real(8), intent(in) :: a
    real(8) :: u(1)
    call ad_implicit(solve, residual, u)
    cube_root = u(1)
  contains
    subroutine solve(u)
      real(8), intent(out) :: u(1)
      u = anint(a**(1/3d0))
    end subroutine
    subroutine residual(u, r)
      real(8), intent(in) :: u(:)
      real(8), intent(out) :: r(:)
      r = u**3 - a
    end subroutine
  end function

  real(8) function slope_of_cubic(x)
    real(8), intent(in) :: x(3)
    real(8) :: y, g(3)
    call ad_gradient(cubic, x, y, g)
    slope_of_cubic = g(3)
  end function
end module

program main
  use checks
  use procedures
  implicit none
  real(8) :: x(3) = [2, 3, 5], table(2, 3), g(3), h(3, 3), y, v(3), j(3, 2), dx(2), slope
  real :: a(2, 2) = reshape([1, 2, 3, 4], [2, 2]), norms(2), ja(2, 4)
  character(8) :: mistake

  call get_command_argument(1, mistake)
  table = 0
  table(1, :) = x
  call ad_gradient(cubic, table(1, :), y, table(2, 3:1:-1))
  call expect('strided', [y, table], [387d0, 2d0, 225d0, 3d0, 129d0, 5d0, 12d0], 1d-15)
  call ad_hessian(cubic, x, h)
  call expect('hessian', [h], [6d0, 4d0, 0d0, 4d0, 0d0, 75d0, 0d0, 75d0, 90d0], 1d-15)
  call ad_hvp(cubic, x, [1d0, 0d0, 2d0], g)
  call expect('hvp', g, [6d0, 154d0, 180d0], 1d-15)
  call ad_gradient(slope_of_cubic, x, y, g)
  call expect('nested', [y, g], [225d0, 0d0, 75d0, 90d0], 1d-15)

  if (mistake == 'short') call ad_jacobian(polar, x(:1), v, j)
  if (mistake == 'turned') call ad_jacobian(polar, x(:2), v, table)
  call ad_jacobian(polar, x(:2), v, j)
  call expect('jacobian', [v, j], [2*cos(3d0), 2*sin(3d0), 4d0, cos(3d0), sin(3d0), 4d0, &
                                   -2*sin(3d0), 2*cos(3d0), 0d0], 1d-15)
  call ad_jvp(polar, x(:2), [1d0, 2d0], v, g)
  call expect('jvp', g, j(:, 1) + 2*j(:, 2), 1d-15)
  call ad_vjp(polar, x(:2), dx, v, x)
  call expect('vjp', dx, matmul(x, j), 1d-15)
  call ad_jacobian(column_norms, a, norms, ja)
  call expect('single', dble([norms, ja]), dble([5, 25, 2, 0, 4, 0, 0, 6, 0, 8]), 0d0)

  call ad_gradient(decay, 1d0, y, slope)
  call expect('checkpoint', [y, slope], [0.5d0, -0.25d0], 1d-3)
  call ad_gradient(cube_root, 8d0, y, slope)
  call expect('implicit', [y, slope], [2d0, 1/12d0], 1d-15)
  call weighted(3d0)
  if (failures > 0) error stop
end program

subroutine weighted(k)
  use checks
  real(8), intent(in) :: k
  real(8) :: work(6)
  call check('internal', energy)
contains
  real(8) function energy(x)
    real(8), intent(in) :: x(6)
    work = k*cshift(x, 2)**2 ! At -O2, flang expands the shift.
    energy = sum(work*x)
  end function
end subroutine
