! With an argument, the shadow is laid out otherwise than its array.
module model
contains
  subroutine cost(x, y)
    real(8), intent(in) :: x(:)
    real(8), intent(out) :: y
    y = sum(x**2)
  end subroutine
end module

program main
  use model
  interface
    subroutine f__enzyme_autodiff(h, x, dx, y, dy)
      import cost
      procedure(cost) :: h
      real(8) :: x(:), dx(:), y, dy
    end subroutine
  end interface
  real(8) :: x(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3]), dx(2, 3) = 0, packed(3) = 0, y, dy = 1
  call f__enzyme_autodiff(cost, x(1, :), dx(2, :), y, dy)
  if (any(dx(2, :) /= [2, 6, 10]) .or. any(dx(1, :) /= 0)) stop 1
  if (command_argument_count() > 0) call f__enzyme_autodiff(cost, x(1, :), packed, y, dy)
end program
