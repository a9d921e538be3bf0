! Adlir's interface for Fortran. ad-flang finds this module by itself. docs/fortran.md has examples.
!
! `f` is a function f(x), or a subroutine f(x, y). Its dummies may have assumed or explicit shapes,
! and it may be an internal procedure. The arrays here may have any rank and strides.
module adlir
  implicit none
  private
  public :: ad_gradient, ad_hvp, ad_hessian, ad_jacobian, ad_jvp, ad_vjp
  public :: ad_implicit, ad_detach, ad_checkpoint, ad_set_tape_budget

  ! The value of f, and its derivative by each element of x.
  interface ad_gradient
    subroutine ad__enzyme_drive_scalar_gradient4(f, x, y, gradient)
      external :: f
      real(4), intent(in) :: x(..)
      real(4), intent(out) :: y, gradient(..)
    end subroutine
    subroutine ad__enzyme_drive_scalar_gradient8(f, x, y, gradient)
      external :: f
      real(8), intent(in) :: x(..)
      real(8), intent(out) :: y, gradient(..)
    end subroutine
  end interface

  ! The product of the Hessian and v.
  interface ad_hvp
    subroutine ad__enzyme_drive_scalar_hvp4(f, x, v, product)
      external :: f
      real(4), intent(in) :: x(..), v(..)
      real(4), intent(out) :: product(..)
    end subroutine
    subroutine ad__enzyme_drive_scalar_hvp8(f, x, v, product)
      external :: f
      real(8), intent(in) :: x(..), v(..)
      real(8), intent(out) :: product(..)
    end subroutine
  end interface

  ! hessian(i, j) is the second derivative by x(i) and x(j).
  interface ad_hessian
    subroutine ad__enzyme_drive_scalar_hessian4(f, x, hessian)
      external :: f
      real(4), intent(in) :: x(..)
      real(4), intent(out) :: hessian(..)
    end subroutine
    subroutine ad__enzyme_drive_scalar_hessian8(f, x, hessian)
      external :: f
      real(8), intent(in) :: x(..)
      real(8), intent(out) :: hessian(..)
    end subroutine
  end interface

  ! y = f(x), and jacobian(i, j) is the derivative of y(i) by x(j).
  interface ad_jacobian
    subroutine ad__enzyme_drive_vector_jacobian4(f, x, y, jacobian)
      external :: f
      real(4), intent(in) :: x(..)
      real(4), intent(out) :: y(..), jacobian(..)
    end subroutine
    subroutine ad__enzyme_drive_vector_jacobian8(f, x, y, jacobian)
      external :: f
      real(8), intent(in) :: x(..)
      real(8), intent(out) :: y(..), jacobian(..)
    end subroutine
  end interface

  ! The tangent: y = f(x), and dy = J dx.
  interface ad_jvp
    subroutine ad__enzyme_drive_vector_jvp4(f, x, dx, y, dy)
      external :: f
      real(4), intent(in) :: x(..), dx(..)
      real(4), intent(out) :: y(..), dy(..)
    end subroutine
    subroutine ad__enzyme_drive_vector_jvp8(f, x, dx, y, dy)
      external :: f
      real(8), intent(in) :: x(..), dx(..)
      real(8), intent(out) :: y(..), dy(..)
    end subroutine
  end interface

  ! The adjoint: y = f(x), and dx = dy J.
  interface ad_vjp
    subroutine ad__enzyme_drive_vector_vjp4(f, x, dx, y, dy)
      external :: f
      real(4), intent(in) :: x(..), dy(..)
      real(4), intent(out) :: dx(..), y(..)
    end subroutine
    subroutine ad__enzyme_drive_vector_vjp8(f, x, dx, y, dy)
      external :: f
      real(8), intent(in) :: x(..), dy(..)
      real(8), intent(out) :: dx(..), y(..)
    end subroutine
  end interface

  ! Calls solve(u) with no derivative, then gives u the derivative that keeps the r of
  ! residual(u, r) at zero.
  interface ad_implicit
    subroutine ad__enzyme_drive_vector_implicit4(solve, residual, u)
      external :: solve, residual
      real(4), intent(inout) :: u(..)
    end subroutine
    subroutine ad__enzyme_drive_vector_implicit8(solve, residual, u)
      external :: solve, residual
      real(8), intent(inout) :: u(..)
    end subroutine
  end interface

  ! x, with no derivative.
  interface ad_detach
    elemental real(4) function adlir_detach_float(x)
      real(4), value :: x
    end function
    elemental real(8) function adlir_detach_double(x)
      real(8), value :: x
    end function
  end interface

  ! In a loop's body, has reverse mode keep a few snapshots of the loop's state in place of a tape.
  ! They take at most `bytes`; without it, what it needs to run no step more than three extra times.
  interface ad_checkpoint
    pure subroutine adlir_checkpoint_by_default() bind(c)
    end subroutine
    pure subroutine adlir_checkpoint(bytes) bind(c)
      integer(8), value :: bytes
    end subroutine
    pure subroutine adlir_checkpoint_within(bytes) bind(c)
      integer(4), value :: bytes
    end subroutine
  end interface

  ! Sets the bytes that each later request may take, before its loops checkpoint by themselves.
  interface
    subroutine ad_set_tape_budget(bytes) bind(c)
      integer(8), value :: bytes
    end subroutine
  end interface
end module
