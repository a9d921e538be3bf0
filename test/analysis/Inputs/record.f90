subroutine untouched(record) bind(c)
  type, bind(c) :: pair
    integer :: id
    real(8) :: weights(3)
    complex :: phase
  end type
  type(pair) :: record
end subroutine
