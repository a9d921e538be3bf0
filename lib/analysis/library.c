#include "analysis/library.h"

#include <string.h>

/* -1 if it is not a constant. */
static int64_t member(const Ir *ir, Op op, int at) {
  int64_t number;
  return constant_integer(ir, operand(op, at), &number) ? number : -1;
}

Matrix matrix_at(const Ir *ir, Op op, int first) {
  Matrix matrix = {operand(op, first), first, .bytes = UNKNOWN_LENGTH};
  int64_t size = member(ir, op, first + SIZE_MEMBER), rows = member(ir, op, first + ROWS_MEMBER);
  matrix.kind = size == sizeof(float) ? HOLDS_F32 : size == sizeof(double) ? HOLDS_F64 : 0;
  if (size > 0 && rows > 0 && member(ir, op, first + COLUMNS_MEMBER) == 1 &&
      (rows == 1 || member(ir, op, first + DOWN_MEMBER) == 1))
    matrix.bytes = size * rows;
  return matrix;
}

Matrices matrices_of(Ir *ir, Op op) {
  bool linearized = kind_of(ir, op) == OP_LIBRARY;
  const char *uses = linearized ? text_attr(ir, op, "uses") : effect_of(ir, op)->operands;
  int width = linearized ? MEMBER_COUNT : SHADOW_MEMBER;
  Matrices matrices = {0};
  for (int i = 0; uses[i] && uses[i] != '-' && (i + 1) * width <= operand_count(op); i++) {
    PUSH(ir->arena, matrices, matrix_at(ir, op, i * width));
    LAST(matrices).use = uses[i];
  }
  return matrices;
}

bool is_output(char use) { return strchr("autf", use); }

char access_use(Ir *ir, Op op) { return operand_effect(effect_of(ir, op), 0); }

bool is_described(Ir *ir, Op op) {
  Role role = kind_of(ir, op) == OP_CALL ? role_of(ir, op) : ROLE_INERT;
  return role == ROLE_NATIVE || role == ROLE_ACCESS || role == ROLE_ROUTINE;
}

bool is_message(Ir *ir, Step step) {
  return step.role == ROLE_ROUTINE && effect_of(ir, step.op)->kind != EffectRule;
}

bool finds_planned(const Ir *ir, Op op) { return calls_function(ir, op, "__adlir_plan_array"); }

bool reaches_unnamed(Ir *ir, Op op) {
  const Effect *effect = kind_of(ir, op) == OP_CALL ? effect_of(ir, op) : NULL;
  return finds_planned(ir, op) ||
         (effect && effect->kind == EffectMessage && operand_effect(effect, 0) == 'n');
}

static bool calls_prefixed(const Ir *ir, Op op, const char *prefix) {
  return kind_of(ir, op) == OP_CALL && has_attr(op, "callee") &&
         starts_with(text_attr(ir, op, "callee"), prefix);
}

bool is_loop_form(Ir *ir, Op op) { return calls_prefixed(ir, op, LOOPS_PREFIX); }

bool is_own_call(const Ir *ir, Op op) { return calls_prefixed(ir, op, OWN_PREFIX); }

bool is_linear_rule(const Ir *ir, Op op) { return calls_prefixed(ir, op, LINEAR_RULE); }

bool has_loop_form(Ir *ir, Op op) {
  return calls_prefixed(ir, op, NATIVE_PREFIX) ||
         (is_described(ir, op) && effect_of(ir, op)->kind == EffectRule && !is_linear_rule(ir, op));
}
