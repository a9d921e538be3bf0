#include "diff/dynamic_shared.h"

bool is_dynamic_shared(Ir *ir, Op global) {
  return kind_of(ir, global) == OP_GLOBAL && is_shared_global(ir, global) &&
         !size_of(ir, global_type(global));
}

/* Null unless the request has one with a shadow. */
static Op dynamic_array(const Program *p) {
  EACH_OF (global, p->ir->gpu ? p->globals : (Ops){0})
    if (is_dynamic_shared(p->ir, global) && has_shadow(p, global_cell(p, global)))
      return global;
  return (Op){0};
}

static Value build_parts(const Linearizer *l, const Builder *b) {
  return build_size(b, 1 + request_width(l->p->request));
}

/* The bytes before the first lane's shadow, which are as many as each has. */
static Value build_part(const Linearizer *l, const Builder *b) {
  return result(build_pure_call(b, "__adlir_shared_part", l->ir->i64,
                                VALUES(build_parts(l, b), build_size(b, 0))),
                0);
}

Value build_dynamic_shadow(const Linearizer *l, const Builder *b, Value array) {
  return build_indexed(b, l->ir->i8, array, own_in_lane(l, build_part(l, b)));
}

void clear_dynamic_shadow(const Linearizer *l, const Builder *b) {
  Op array = dynamic_array(l->p);
  if (array.ptr)
    build_external_call(
        b, "__adlir_clear_shared", (Type){0},
        VALUES(build_flat_pointer(b, build_dynamic_shadow(l, b, build_address(b, array))),
               build_part(l, b)));
}

void guard_shared_store(const Linearizer *l, const Builder *b, Value address) {
  Op array = dynamic_array(l->p);
  if (array.ptr && cell_of(l->p, address).node == global_cell(l->p, array).node)
    build_external_call(b, "__adlir_check_shared", (Type){0},
                        VALUES(build_parts(l, b), build_flat_pointer(b, primal(l, address)),
                               build_flat_pointer(b, build_address(b, array))));
}

bool divide_again(Linearizer *l, const Builder *b, Op op) {
  bool divides = calls_function(l->ir, op, "__adlir_shared_part") ||
                 calls_function(l->ir, op, "__adlir_check_shared");
  if (!divides || IS_NULL(dynamic_array(l->p)))
    return false;
  Values inputs = mapped_values(l->ir, &l->values, operands(l->ir, op));
  inputs.items[0] = build_binary(b, OP_MUL, inputs.items[0], build_parts(l, b));
  map_values(l->ir, &l->values, results(l->ir, op),
             results(l->ir, clone_with_operands(b, op, inputs)));
  return true;
}
