/* A word of a union or a pool may hold an integer now and a float later, so integer arithmetic on
 * it is usually innocent. It is not if the operand has a tangent or a shadow when it runs, or if
 * the result turns out to have an adjoint. */
#include "diff/linearizer.h"

static Named message(const Builder *b) {
  return (Named){"message", string_attr(b->ir, MANGLED_MESSAGE)};
}

static void require_zero(const Builder *b, Value tangent) {
  build_op(b, OP_LINEAR_REQUIRE_ZERO, NO_TYPES, VALUES(tangent), ATTRS(message(b)));
}

static Value build_unused(const Builder *b, Type type) {
  return result(build_op(b, OP_LINEAR_UNUSED, TYPES(type), NO_VALUES, ATTRS(message(b))), 0);
}

void require_no_shadow(const Builder *b, Value word, Value shadow) {
  Ir *ir = b->ir;
  Value differs = build_compare(b, NE, build_resize(b, shadow, ir->i64, false),
                                build_resize(b, word, ir->i64, false));
  build_failure_if(b, build_binary(b, OP_AND, differs, build_not(b, build_is_null(b, shadow))),
                   MANGLED_MESSAGE);
}

static void guard_operand(const Linearizer *l, const Builder *b, Value input) {
  EACH_OF (part, needed_parts(l, input)) {
    Value found = find_channel(l, input, part);
    if (found.ptr && part.kind != HOLDS_POINTER && !l->p->reverse)
      require_zero(b, found);
    else if (found.ptr && part.kind == HOLDS_POINTER && (is_integer(input) || is_pointer(input)))
      require_no_shadow(b, primal(l, input), found);
  }
}

void guard_bit_manipulation(Linearizer *l, const Builder *b, Op op) {
  Value output = result(op, 0);
  if (!becomes_float(l->p, output))
    return;
  EACH_OF (input, mangled_operands(l->p, op))
    guard_operand(l, b, input);
  Parts parts = l->p->reverse && forges_result(l->p, op) ? needed_parts(l, output) : (Parts){0};
  EACH (part, parts)
    if (part.kind != HOLDS_POINTER && IS_NULL(find_channel(l, output, part)))
      set_channel(l, output, part, build_unused(b, channel_type(l, output, part)));
}
