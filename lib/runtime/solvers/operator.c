/* The derivatives of the rule __adlir_linear, and the lifetime of its operators. */
#include "operator.h"

#include "runtime/blas/algebra.h"
#include "runtime/core/request.h"

void __adlir_linear_tangent(const AdOperands *o, size_t map, size_t pulls);
void __adlir_linear_adjoint(const AdOperands *o, size_t map, size_t pulls);
void __adlir_linear_sets(const AdOperands *o, size_t map, size_t pulls);

/* Within a derivative, the compiler has replaced the call. */
size_t __adlir_order(void);
size_t __adlir_order(void) { return 0; }

static AdOperator *prepared(size_t address) {
  AdOperator *map = (AdOperator *)address;
  if (!map->is_prepared && map->kind->prepare)
    map->kind->prepare(map);
  map->is_prepared = true;
  return map;
}

void __adlir_hold_operator(size_t address) {
  AdOperator *map = prepared(address);
  AdRequest *request = __adlir_requester()->request;
  if (map->holders++ == 1 && request && !request->running && __adlir_part() != AD_WORKER) {
    request->heap_bytes += map->bytes;
    __adlir_account(request, 0);
  }
}

void __adlir_drop_operator(void *unused, size_t first, size_t also_unused) {
  (void)unused;
  (void)also_unused;
  AdOperator *map = (AdOperator *)first;
  if (!--map->holders)
    map->kind->destroy(map);
}

void __adlir_close_operator(size_t map) {
  ((AdOperator *)map)->is_closed = true;
  __adlir_drop_operator(NULL, map, 0);
}

void __adlir_operate(size_t address, size_t pulls, void *source, void *target) {
  void *in = pulls ? target : source, *out = pulls ? source : target;
  AdOperator *map = (AdOperator *)address;
  if (out)
    (pulls ? map->kind->pull : map->kind->push)(in ? prepared(address) : map, in, out);
}

static void *shadow_at(const AdOperands *o, int at) {
  if (o->shared && o->stand_ins[at].values)
    return o->stand_ins[at].values;
  return o->matrices[at].rows ? shadow_matrix(o->matrices[at]).values : NULL;
}

void __adlir_linear_tangent(const AdOperands *o, size_t map, size_t pulls) {
  __adlir_operate(map, pulls, shadow_at(o, 0), shadow_at(o, 1));
}

void __adlir_linear_adjoint(const AdOperands *o, size_t map, size_t pulls) {
  __adlir_operate(map, !pulls, shadow_at(o, 1), shadow_at(o, 0));
}

/* Any element of the target may depend on any of the source. It keeps its own set too, since an
 * operator may leave gaps in an array alone. */
void __adlir_linear_sets(const AdOperands *o, size_t map, size_t pulls) {
  (void)map;
  (void)pulls;
  AdMatrix source = shadow_matrix(o->matrices[0]), target = shadow_matrix(o->matrices[1]);
  float all = 0;
  for (ptrdiff_t i = 0; source.values && i < source.rows; i++)
    all = __adlir_join(all, (float)get(source, i, 0));
  for (ptrdiff_t i = 0; target.values && i < target.rows; i++)
    set(target, i, 0, __adlir_join(all, (float)get(target, i, 0)));
}
