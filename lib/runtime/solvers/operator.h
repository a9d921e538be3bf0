/* A constant linear map L from an input array to an output array, which code in the runtime
 * applies.
 *
 * The rule __adlir_linear applies it to derivatives. Its tangent is a push and its adjoint a pull,
 * and each of those is the other's adjoint. So an inner request's derivative is the same rule
 * again, and one operator serves every mode, width and order. Generated code knows an operator by
 * its address as an integer, which no analysis follows. */
#pragma once

#include "adlir/runtime.h"
#include "adlir/systems.h"

typedef struct AdOperator AdOperator;
typedef struct {
  /* out = L in, where a null `in` is zero. The two may be the same. */
  void (*push)(AdOperator *map, void *in, void *out);
  /* Clears `out`, and adds to `in`, unless that is null, the transpose's product with what it held.
   */
  void (*pull)(AdOperator *map, void *in, void *out);
  /* Comes before its first use, while it is open. It may be null. */
  void (*prepare)(AdOperator *map);
  void (*destroy)(AdOperator *map);
} AdOperatorKind;

struct AdOperator {
  const AdOperatorKind *kind;
  _Atomic size_t holders;
  size_t bytes; /* That it keeps, once it is prepared. */
  bool is_prepared;
  bool is_closed; /* The call that it stands for has ended, and its arguments may be gone. */
};

static inline size_t open_operator(AdOperator *map, const AdOperatorKind *kind) {
  map->kind = kind;
  map->holders = 1;
  return (size_t)map;
}

/* A reverse sweep holds an operator until its tape closes. The drop takes it as `first`. */
void __adlir_hold_operator(size_t address);
AdDeallocator __adlir_drop_operator;
/* A push from `source` to `target`, or a pull. Either may be null. */
void __adlir_operate(size_t address, size_t pulls, void *source, void *target);
