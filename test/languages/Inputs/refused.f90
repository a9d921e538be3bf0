! What has no model is refused at its line, in Fortran's words.
use adlir
real(8) :: y, slope
call ad_gradient(f, 1d0, y, slope)
contains
real(8) function f(x)
  real(8), intent(in) :: x
  ! CHECK: refused.f90:[[@LINE+2]]:{{.*}} error: cannot differentiate through '_FortranABesselJn
  ! CHECK: note: {{.*}} pass it values from ad_detach()
  f = sum(bessel_jn(0, 2, x))
end function
end
