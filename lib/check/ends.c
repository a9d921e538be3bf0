/* A request with nothing to differentiate by, or nothing to differentiate, would give zeros. This
 * looks at what the function can take and give, not at whether the one affects the other. */
#include "check/messages.h"

typedef struct {
  Map read, written; /* Nodes. */
  bool sends, receives;
} Traffic;

static void add_reachable(const Program *p, Traffic *uses, Values values) {
  EACH (value, values)
    EACH_OF (node, reachable_nodes(p, cell_of(p, value))) {
      map_add(p->ir->arena, &uses->read, node);
      map_add(p->ir->arena, &uses->written, node);
    }
}

static void add_use(const Program *p, Map *nodes, Value address) {
  if (cell_of(p, address).node)
    map_add(p->ir->arena, nodes, cell_of(p, address).node);
}

static Traffic find_uses(const Program *p) {
  Traffic uses = {0};
  EACH (step, p->steps) {
    if (step.role == ROLE_LOAD || step.role == ROLE_COPY)
      add_use(p, &uses.read, operand(step.op, step.role == ROLE_COPY));
    if (step.role == ROLE_STORE || step.role == ROLE_COPY || step.role == ROLE_FILL)
      add_use(p, &uses.written, operand(step.op, step.role == ROLE_STORE));
    if (step.role == ROLE_OPAQUE || step.role == ROLE_ATOMIC || step.role == ROLE_NO_DIFF)
      add_reachable(p, &uses, operands(p->ir, step.op));
    uses.sends |= finds_planned(p->ir, step.op);
    uses.receives |= finds_planned(p->ir, step.op);
    EACH_OF (matrix, step.role == ROLE_ROUTINE ? matrices_of(p->ir, step.op) : (Matrices){0}) {
      add_use(p, &uses.read, matrix.address);
      add_use(p, is_output(matrix.use) ? &uses.written : &uses.read, matrix.address);
      uses.sends |= matrix.use == 's' || matrix.use == 'n';
      uses.receives |= matrix.use == 't' || matrix.use == 'n';
    }
  }
  return uses;
}

typedef struct {
  bool input, output, pure_output, constant_floats;
} Ends;

static void add_parameter(const Program *p, const Traffic *uses, Value parameter, Activity activity,
                          Ends *ends) {
  bool floats = is_float(parameter) || (window_kinds(value_window(p, parameter)) & HOLDS_FLOAT);
  ends->input |= activity != ACTIVITY_CONST && (floats || is_varied(p, parameter));
  ends->constant_floats |= activity == ACTIVITY_CONST && floats;
  EACH_OF (node, reachable_nodes(p, cell_of(p, parameter))) {
    bool read = map_get(&uses->read, node), written = map_get(&uses->written, node);
    if (activity == ACTIVITY_CONST) {
      ends->constant_floats |= read && (node_kinds(node) & HOLDS_FLOAT);
    } else if (may_hold_floats(node) || (node_kinds(node) & HOLDS_POINTER)) {
      ends->output |= written;
      *(written && !read ? &ends->pure_output : &ends->input) |= may_hold_floats(node);
    }
  }
}

static bool may_carry_derivative(const Program *p, Value returned) {
  return !is_integer(returned) || value_window(p, returned).parts.count;
}

void check_ends(const Program *p) {
  Block body = function_body(p->root);
  Values parameters = block_arguments(p->ir, body), returned = operands(p->ir, terminator(body));
  Traffic uses = find_uses(p);
  Ends ends = {.input = uses.receives, .output = uses.sends};
  EACH (parameter, parameters)
    add_parameter(p, &uses, parameter, activity_of(p, parameter_at), &ends);
  EACH (value, returned)
    ends.output |= may_carry_derivative(p, value);
  const char *name = display_name(p->ir, p->root);
  if (!ends.input && (ends.constant_floats || !ends.pure_output))
    refuse(p, p->request, "pass a float, or a pointer to floats, with enzyme_out or enzyme_dup",
           "this request for '%s' has no differentiable input [ad-no-input]", name);
  else if (!ends.output)
    refuse(p, p->request, "return a float, or write floats through an argument that has a shadow",
           "this request for '%s' has no differentiable output [ad-no-output]", name);
}
