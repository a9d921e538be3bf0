/* The adjoints of 16-bit floats, which not every GPU can add atomically. */
#include "runtime/core/platform.h"

/* A compare-and-swap that leaves the word's other half alone, as LLVM's does not. */
static bool replace(unsigned short *place, unsigned short *old, unsigned short next) {
  unsigned short expected = *old;
  __asm__ volatile("atom.cas.b16 %0, [%1], %2, %3;"
                   : "=h"(*old)
                   : "l"(place), "h"(expected), "h"(next)
                   : "memory");
  return *old == expected;
}

#define DEFINE_FOR(name, Real)                                                                     \
  static Real update_##name(Real *place, Real term, bool adds) {                                   \
    bool alone = __nvvm_isspacep_local(place);                                                     \
    unsigned short *bits = (unsigned short *)place,                                                \
                   old = alone ? *bits : __atomic_load_n(bits, __ATOMIC_RELAXED), next;            \
    Real found;                                                                                    \
    do {                                                                                           \
      __builtin_memcpy(&found, &old, sizeof old);                                                  \
      __builtin_memcpy(&next, &(Real){adds ? (Real)((float)found + (float)term) : (Real)0},        \
                       sizeof next);                                                               \
    } while (!alone && !replace(bits, &old, next));                                                \
    if (alone)                                                                                     \
      *bits = next;                                                                                \
    return found;                                                                                  \
  }                                                                                                \
                                                                                                   \
  void __adlir_add_##name(Real *sum, Real term) { update_##name(sum, term, true); }                \
  void __adlir_add_uniform_##name(Real *sum, Real term) { update_##name(sum, term, true); }        \
                                                                                                   \
  void __adlir_add_exclusive_##name(Real *sum, Real term, AdExclusion exclusion) {                 \
    if (exclusion == AD_OWN)                                                                       \
      *sum += term;                                                                                \
    else                                                                                           \
      update_##name(sum, term, true);                                                              \
  }                                                                                                \
                                                                                                   \
  Real __adlir_take_##name(Real *adjoint, AdExclusion exclusion) {                                 \
    if (exclusion != AD_OWN)                                                                       \
      return update_##name(adjoint, 0, false);                                                     \
    Real taken = *adjoint;                                                                         \
    *adjoint = 0;                                                                                  \
    return taken;                                                                                  \
  }

DEFINE_FOR(half, _Float16)
DEFINE_FOR(bfloat, __bf16)
