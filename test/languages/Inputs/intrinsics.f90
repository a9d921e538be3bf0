! The intrinsics and statements that flang leaves to its runtime.
module intrinsics
  implicit none
  real(8), allocatable :: workspace(:, :)
contains
  real(8) function integers(x) result(f)
    real(8), intent(in) :: x(6)
    integer :: cells(6)
    integer(8) :: last
    cells = floor(3*x) + 1
    last = 3*x(4)
    f = sum(x(cells)*x) + x(int(4*x(3)))**2*x(last) + nint(7*x(2))*x(1) + ceiling(x(2))*x(5)
    f = f + exponent(x(4))*x(6) + aint(5*x(2))*x(3) + anint(5*x(2))*x(4) + spacing(x(1))
  end function

  real(8) function elementals(x) result(f)
    real(8), intent(in) :: x(6)
    f = mod(9*x(1), x(2)) + modulo(-9*x(3), x(4)) + modulo(9*x(5), -x(6)) + scale(x(1), 3)*x(2)
    f = f + fraction(9*x(2)) + set_exponent(x(3), 4) + 1d-15*rrspacing(x(4)) 
    f = f + erfc_scaled(x(6)) + 100*erfc_scaled(20*x(2)) + sign(x(1), -x(2))*dim(x(4), x(3))
    f = f + x(2)**(-int(x(4) + 2, 8)) + hypot(x(1), x(2)) + bessel_j1( x(4)) + gamma(x(6))
  end function

  real(8) function reductions(x) result(f)
    real(8), intent(in) :: x(6)
    real(8) :: a(2, 3), cube(2, 3, 2)
    a = reshape(x, [2, 3])
    cube(:, :, 1) = a
    cube(:, :, 2) = a**2
    f = sum(sum(a, dim=1)**2) + sum(product(a, 2)**2) + sum(maxval(a, 1)*minval(a, 1, a > 0.4d0))
    f = f + sum(norm2(a, 2)) + sum(sum(cube, 2, cube < 1.5d0)**2) + sum(x(sum(int(a), 1) + 1))
    f = f + sum(count(a > 1, 1)*a(1, :)) + sum(a(2, maxloc(a, 2)))**2 + reduce(x, blend)
    if (any(all(a > 0.5d0, 1))) f = f*x(findloc(x > 1.5d0, .true., 1))
  end function

  pure real(8) function blend(a, b)
    real(8), intent(in) :: a, b
    blend = a*b + 0.5d0*a
  end function

  real(8) function transformations(x) result(f)
    real(8), intent(in) :: x(6)
    real(8) :: a(2, 3), b(3, 3)
    a = reshape(x, [2, 3], order=[2, 1])
    b = reshape(x, [3, 3], pad=x(1:2)**2)
    f = sum(a*cshift(a, [1, -1], 2)**2) + sum(b*eoshift(b, 1, x(1:3), 1)) + sum(eoshift(x, -2)*x)
    f = f + sum(sin(spread(x, 1, 2) - 2*spread(x(1:2), 2, 6))) + sum(spread(x(3), 1, 2)**3)
    f = f + sum(pack(a, a > 1)**2) + sum(x*pack(x, x < 1, 2*x)) + sum(x*unpack(x**2, x > 1, -x))
    f = f + sum(transfer(x(1:4), x)*x(3:)) + sum(merge(x, x**2, x > 1)*cshift(x, 2))
  end function

  real(8) function constructors(x) result(f)
    real(8), intent(in) :: x(6)
    real(8), allocatable :: list(:)
    real(8) :: a(3, 2)
    integer :: i, j
    list = [real(8) ::]
    do i = 1, 6
      list = [x(i)**2, list, (x(j)*x(i), j=1, i), x(i:6:2)]
    end do
    f = sum([(i*list(i), i=1, size(list))]) + sum([(x(:i)**i, i=1, 3)])
    a = reshape(x, [3, 2])
    forall (i=1:2) a(:, i) = a(:, 3 - i)*a(3:1:-1, i)
    where (a > 0.6d0) a = sqrt(a)
    f = f + sum(a**3)
  end function

  real(8) function products(x) result(f)
    real(8), intent(in) :: x(6)
    complex(8) :: z(2, 2)
    real(8) :: a(2, 3)
    a = reshape(x, [2, 3])
    z = reshape(cmplx(x(:4), x(3:), 8), [2, 2])
    f = abs(sum(matmul(z, z))) + aimag(product(z(:, 1)**int(-3*x(2)))) + real(sum(sum(z, 1)**2))
    f = f + aimag(dot_product(z(1, :), z(2, :))) + abs(sum(matmul(z, a))) + dot_product(x(:2), [3, 4])
    f = f + sum(matmul(a, [1, 2, 3])**2) + sum(matmul(transpose(a), a)**2)
  end function

  real(8) function statements(x) result(f)
    real(8), intent(in) :: x(6)
    real(8) :: y(3), s
    character(40) :: text
    character(:), allocatable :: option
    integer :: k, i
    y = x(1:3)**2
    s = x(4)
    f = sum(y)*s
    text = '1.5,,2.5 4 0.5'
    read (text, *) y, k, s
    f = f + sum(y*x(4:6))*k*s
    call random_seed(size=k)
    call random_seed(put=[(i, i=1, k)])
    call random_number(y(1:3:2))
    f = f + sum(y*x(1:3))
    write (text, '(a, f4.1)') ' cubic', 1.9
    option = trim(adjustl(text))//repeat('!', 2)
    if (option == 'cubic 1.9!!' .and. index(option, 'b') == 3) f = f + x(1)**3
  end function

  real(8) function pointers(x) result(f)
    real(8), intent(in) :: x(6)
    real(8), pointer :: p(:), matrix(:, :), shifted(:)
    real(8), allocatable :: a(:), b(:)
    integer :: status
    allocate (p(6), source=x**2)
    matrix(0:1, 1:3) => p
    shifted(5:) => p(2::2)
    matrix(0, :) = matrix(0, :)*shifted
    allocate (a, mold=x, stat=status)
    a = p*x + status
    call move_alloc(a, b)
    allocate (workspace(2, 3))
    workspace = matrix*reshape(b, [2, 3])
    call square(workspace(2, :))
    f = sum(workspace) + merge(x(1), x(2), associated(shifted, p(2::2)) .and. .not. allocated(a))
    deallocate (p, workspace)
  end function

  subroutine square(v)
    real(8), intent(inout) :: v(3)
    v = v*v
  end subroutine

  real(8) function callbacks(x) result(f)
    real(8), intent(in) :: x(6)
    real(8) :: rate
    rate = x(1)*x(2)
    f = trapezoid(decay, x(3), 4)
  contains
    real(8) function decay(t)
      real(8), intent(in) :: t
      decay = exp(-rate*t)*x(4)
    end function
  end function

  recursive real(8) function trapezoid(g, last, steps) result(total)
    real(8), external :: g
    real(8), intent(in) :: last
    integer, intent(in) :: steps
    total = g(last)
    if (steps > 0) total = total + trapezoid(g, last/2, steps - 1)
  end function
end module

program main
  use checks
  use intrinsics
  call check('integers', integers)
  call check('elementals', elementals)
  call check('reductions', reductions)
  call check('transformations', transformations)
  call check('constructors', constructors)
  call check('products', products)
  call check('statements', statements)
  call check('pointers', pointers)
  call check('callbacks', callbacks)
  if (failures > 0) error stop
end program
