! Derived types with allocatable components, polymorphism, final subroutines and defined assignment.
module objects
  implicit none
  type :: vector
    integer :: power = 2
    real(8) :: weight = 0.5d0
    real(8), allocatable :: entries(:)
    character(:), allocatable :: name
  end type
  type :: mesh
    type(vector) :: corners(2)
    type(vector), allocatable :: rows(:)
  end type

  type, abstract :: law
  contains
    procedure(applied), deferred :: apply
  end type
  abstract interface
    real(8) function applied(self, t)
      import :: law
      class(law), intent(in) :: self
      real(8), intent(in) :: t
    end function
  end interface
  type, extends(law) :: linear
    real(8) :: slope
  contains
    procedure :: apply => apply_linear
  end type
  type, extends(law) :: series
    real(8), allocatable :: terms(:)
    class(law), allocatable :: inner
  contains
    procedure :: apply => apply_series
  end type
  type :: slot
    class(law), allocatable :: held
  end type

  type :: node
    real(8) :: value
    type(node), pointer :: next => null()
  end type

  ! Its end adds to `ledger`, and its assignment doubles it.
  type :: account
    real(8) :: balance = 0
  contains
    final :: close_account
    procedure :: assign_account
    generic :: assignment(=) => assign_account
  end type
  type :: bank
    type(account) :: own
    type(account), allocatable :: other
  end type
  real(8) :: ledger
contains
  function squares(x) result(v)
    real(8), intent(in) :: x(:)
    type(vector) :: v
    v%entries = x*x
    v%name = 'squares'
  end function

  real(8) function size_of(v)
    type(vector), intent(in) :: v
    size_of = v%weight*sum(v%entries**v%power) + len(v%name)
  end function

  real(8) function components(x) result(f)
    real(8), intent(in) :: x(6)
    type(mesh) :: a, b
    integer :: i
    a%corners(1) = squares(x(:2))
    a%corners(2) = vector(3, x(3), x(4:), 'given')
    a%rows = [(squares(x(i:)), i=1, 3), a%corners]
    b = a
    a%rows(2)%entries = 0
    b%rows(2:) = b%rows(:4)
    b%rows = cshift(b%rows, 1)
    b%rows%weight = x(:5)
    f = size_of(b%corners(2)) + size_of(a%rows(3))
    do i = 1, 5
      f = f + size_of(b%rows(i))
    end do
  end function

  real(8) function apply_linear(self, t)
    class(linear), intent(in) :: self
    real(8), intent(in) :: t
    apply_linear = self%slope*t
  end function

  recursive real(8) function apply_series(self, t)
    class(series), intent(in) :: self
    real(8), intent(in) :: t
    apply_series = sum(sin(self%terms*self%inner%apply(t)))
  end function

  real(8) function polymorphism(x) result(f)
    real(8), intent(in) :: x(6)
    type(slot), allocatable :: slots(:)
    class(law), allocatable :: moved
    class(*), allocatable :: anything
    type(series) :: outer
    allocate (slots(2))
    allocate (slots(1)%held, source=linear(x(1)))
    outer%terms = x(2:4)
    outer%inner = slots(1)%held
    slots(2)%held = outer
    slots = [slots, slots(2)]
    call move_alloc(slots(3)%held, moved)
    select type (moved)
    class is (series)
      moved%terms = moved%terms*x(5)
    end select
    f = slots(1)%held%apply(x(6)) + slots(2)%held%apply(x(5)) + moved%apply(x(6))
    anything = x(2)*x(3)
    select type (anything)
    type is (real(8))
      f = f*anything
    end select
    deallocate (slots, moved)
  end function

  real(8) function list(x) result(f)
    real(8), intent(in) :: x(6)
    type(node), pointer :: head, item
    integer :: i
    head => null()
    do i = 1, 6
      allocate (item)
      item%value = x(i)
      if (associated(head)) item%value = sin(item%value*head%value)
      item%next => head
      head => item
    end do
    f = 0
    do while (associated(head))
      item => head
      f = f + item%value
      head => item%next
      deallocate (item)
    end do
  end function

  subroutine close_account(a)
    type(account), intent(inout) :: a
    ledger = 0.9d0*ledger + a%balance**2
  end subroutine

  subroutine assign_account(to, from)
    class(account), intent(inout) :: to
    type(account), intent(in) :: from
    to%balance = 2*from%balance
  end subroutine

  real(8) function finals(x) result(f)
    real(8), intent(in) :: x(6)
    ledger = 0
    block
      type(bank) :: a, b
      type(account), allocatable :: single
      allocate (single, a%other)
      single%balance = x(1)*x(2)
      deallocate (single)
      a%own%balance = x(3)
      a%other%balance = x(4)*x(5)
      b%own%balance = x(6)
      b = a
      f = b%own%balance*b%other%balance
    end block
    f = f + ledger
  end function
end module

program main
  use checks
  use objects
  call check('components', components)
  call check('polymorphism', polymorphism)
  call check('list', list)
  call check('finals', finals)
  if (failures > 0) error stop
end program
