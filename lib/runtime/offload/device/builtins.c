/* The runtime's own kernels. All take the same parameters. */
#include <stddef.h>
#include <stdint.h>

#define KERNEL(name, Type)                                                                         \
  __attribute__((nvptx_kernel)) void name(Type *first, const Type *second, size_t count,           \
                                          __attribute__((unused)) int *third)
#define EACH_INDEX(i, count)                                                                       \
  _Pragma("nounroll") for (size_t i = (size_t)__nvvm_read_ptx_sreg_ctaid_x() *                     \
                                          (size_t)__nvvm_read_ptx_sreg_ntid_x() +                  \
                                      (size_t)__nvvm_read_ptx_sreg_tid_x();                        \
                           i < (count); i += (size_t)__nvvm_read_ptx_sreg_nctaid_x() *             \
                                             (size_t)__nvvm_read_ptx_sreg_ntid_x())

KERNEL(add_floats, float) {
  EACH_INDEX(i, count) { first[i] += second[i]; }
}

KERNEL(add_doubles, double) {
  EACH_INDEX(i, count) { first[i] += second[i]; }
}

/* Sets the third if the bytes differ. */
KERNEL(compare, char) {
  size_t words =
      ((uintptr_t)first | (uintptr_t)second) % sizeof(uint64_t) ? 0 : count / sizeof(uint64_t);
  uint64_t differences = 0;
  EACH_INDEX(i, words) { differences |= ((uint64_t *)first)[i] ^ ((const uint64_t *)second)[i]; }
  EACH_INDEX(i, count - words * sizeof(uint64_t)) {
    differences |= first[count - 1 - i] != second[count - 1 - i];
  }
  if (differences)
    __atomic_store_n(third, 1, __ATOMIC_RELAXED);
}
