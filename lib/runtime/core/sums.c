/* Additions to shadows on the host. They are atomic while a thread runs a kernel. */
#include "adlir/runtime.h"

#include <string.h>

static _Thread_local bool contended;

void __adlir_set_contended(bool on) { contended = on; }

#define DEFINE_FOR(Real)                                                                           \
  void __adlir_add_##Real(Real *sum, Real term) {                                                  \
    if (contended) {                                                                               \
      __atomic_fetch_add(sum, term, __ATOMIC_RELAXED);                                             \
      return;                                                                                      \
    }                                                                                              \
    Real old;                                                                                      \
    memcpy(&old, (void *)sum, sizeof old);                                                         \
    memcpy((void *)sum, &(Real){old + term}, sizeof old);                                          \
  }                                                                                                \
                                                                                                   \
  void __adlir_add_uniform_##Real(Real *sum, Real term) { __adlir_add_##Real(sum, term); }         \
                                                                                                   \
  Real __adlir_take_##Real(Real *adjoint, AdExclusion exclusion) {                                 \
    (void)exclusion;                                                                               \
    Real zero = 0, taken;                                                                          \
    __atomic_exchange(adjoint, &zero, &taken, __ATOMIC_RELAXED);                                   \
    return taken;                                                                                  \
  }                                                                                                \
                                                                                                   \
  void __adlir_add_exclusive_##Real(Real *sum, Real term, AdExclusion exclusion) {                 \
    (void)exclusion;                                                                               \
    __adlir_add_##Real(sum, term);                                                                 \
  }

DEFINE_FOR(float)
DEFINE_FOR(double)
