/* A gradient kernel must serve any launch: buffers may overlap, and there may be threads along axes
 * that it never looks at. This gives it a second version for the launches that do neither, which
 * the runtime tells it of. That one needs no test before an addition, and may gather. */
#include "analysis/activity/activity.h"
#include "ir/motion.h"
#include "offload/offload.h"
#include "offload/staging.h"
#include "raise/raise.h"

/* A larger kernel would take too long to compile twice. */
enum { MOST_STEPS = 3000 };

/* It reaches no memory of the program's but through the arguments themselves. */
static bool has_flat_arguments(const Program *p) {
  Map arguments = {0};
  EACH_OF (parameter, block_arguments(p->ir, function_body(p->root)))
    if (is_pointer(parameter) && !map_add(p->ir->arena, &arguments, cell_of(p, parameter).node))
      return false;
  EACH (step, p->steps) {
    bool accesses = step.role == ROLE_LOAD || step.role == ROLE_STORE || step.role == ROLE_COPY ||
                    step.role == ROLE_FILL || step.role == ROLE_ATOMIC;
    if (step.role == ROLE_OPAQUE)
      return false;
    EACH_OF (address, accesses ? operands(p->ir, step.op) : NO_VALUES)
      if (is_pointer(address) && !is_constant(p->ir, base_of(p->ir, address)) &&
          !map_get(&arguments, cell_of(p, address).node) &&
          (has_flag(cell_of(p, address), NODE_ALIASED | NODE_DUPLICATED) ||
           has_no_origin(p, address)))
        return false;
  }
  return true;
}

static int count_axes(const Program *p) {
  int axes = 1;
  EACH (step, p->steps) {
    int axis = coordinate_read_by(p->ir, step.op) % AXES;
    axes = axis >= axes ? axis + 1 : axes;
  }
  return axes;
}

/* LLVM may have each arm of an if compute the same index. */
static void merge_indices(Ir *ir, Op root) {
  open_body(ir, root);
  Ops branches = nested_ops_of_kind(ir, root, OP_IF);
  EACH_REVERSED (branch, branches)
    for (int arm = 0; arm < 2; arm++)
      EACH_OF (value, arm_yields(ir, branch, arm))
        if (is_integer(value) || is_pointer(value))
          hoist(ir, value, branch);
  run_passes_on(ir, root, "cse");
  branches = nested_ops_of_kind(ir, root, OP_IF);
  EACH_REVERSED (branch, branches)
    EACH_OF (value, arm_yields(ir, branch, 0))
      if (SAME(value, arm_yields(ir, branch, 1).items[value_at]))
        mlirValueReplaceAllUsesOfWith(result(branch, value_at), value);
}

static bool is_uniform_difference(KernelBody *k, Op op, Polynomial *difference) {
  Ir *ir = k->ir;
  bool compares = kind_of(ir, op) == OP_ICMP && integer_attr(op, "predicate") < ULT;
  if ((!compares && kind_of(ir, op) != OP_SUB) || !SAME(type_of(operand(op, 0)), ir->i32) ||
      !dependences_of(k, result(op, 0)))
    return false;
  *difference = add_multiple(ir->arena, polynomial_of(&k->ranges, operand(op, 0)),
                             polynomial_of(&k->ranges, operand(op, 1)), -1);
  return is_uniform(k, *difference);
}

/* A loop from a row's start to its end is as long in every thread. */
static void cancel_ids(Ir *ir, Op root) {
  KernelBody k = open_body(ir, root);
  Polynomial difference;
  EACH_OF (op, nested_ops(ir, root)) {
    if (!is_uniform_difference(&k, op, &difference))
      continue;
    Builder b = builder_before(ir, op);
    mlirOperationSetOperand(op, 0,
                            build_resize(&b, build_polynomial(&b, difference), ir->i32, true));
    mlirOperationSetOperand(op, 1, build_integer(&b, ir->i32, 0));
  }
}

static bool is_made_of_extents(const Ir *ir, Polynomial a) {
  bool made = a.terms.count == 1 && a.terms.items[0].factor > 0;
  for (int i = 0; made && i < a.terms.items[0].degree; i++) {
    Op source = definition(a.terms.items[0].atoms[i]);
    made = source.ptr && coordinate_read_by(ir, source) >= AD_BLOCK_DIM;
  }
  return made;
}

/* A loop that all threads run alike, in steps of a block's or the grid's extent, has a count. */
static void count_steps(Ir *ir, Op root, Op op) {
  KernelBody k = open_body(ir, root);
  Loop loop = loop_of(ir, op);
  Polynomials tests = with_condition(&k.ranges, (Polynomials){0}, loop.proceed, true);
  Polynomial room, step;
  if (tests.count != 1 || dependences_of(&k, loop.proceed) != ON_INDEX ||
      !split_linear(ir->arena, tests.items[0], loop.index, &room, &step) ||
      varies_inside(room, op) || !is_made_of_extents(ir, step = scaled(ir->arena, step, -1)))
    return;
  Builder b = builder_before(ir, op);
  Value left = build_polynomial(&b, room),
        more = build_binary(&b, OP_UDIV, left, build_polynomial(&b, step));
  Value count = build_select(&b, build_compare(&b, SLT, left, build_size(&b, 0)), build_size(&b, 1),
                             build_binary(&b, OP_ADD, more, build_size(&b, 2)));
  Builder body = take_body(ir, op);
  Values outputs = VALUES(count);
  APPEND(ir->arena, outputs, build_counted_loop(&b, &body, count, loop.initial, loop.next).results);
  replace_op(op, outputs);
}

static Op copy_root(Ir *ir, Op root) {
  Op copy = copy_function(ir, root, false);
  VEC(int32_t) all = {0};
  EACH_OF (parameter, block_arguments(ir, function_body(copy)))
    if (is_pointer(parameter))
      PUSH(ir->arena, all, parameter_at);
  set_attr(copy, MARK_RESTRICT, mlirDenseI32ArrayGet(ir->context, all.count, all.items));
  merge_indices(ir, copy);
  cancel_ids(ir, copy);
  EACH_OF (loop, nested_ops_of_kind(ir, copy, OP_WHILE))
    count_steps(ir, copy, loop);
  return copy;
}

static Map given_arguments(const Program *p) {
  Map values = {0};
  int next = 0;
  EACH_OF (parameter, block_arguments(p->ir, function_body(p->root))) {
    map_put(p->ir->arena, &values, parameter.ptr, operand(p->request, next).ptr);
    next += activity_of(p, parameter_at) == ACTIVITY_DUP ? 2 : 1;
  }
  return values;
}

static void add_version(const Program *p) {
  Ir *ir = p->ir;
  Builder b = builder_before(ir, p->request);
  Arm arms[] = {begin_arm(&b), begin_arm(&b)};
  Op usual = clone_op(&arms[0].builder, p->request, &(Map){0}), root = copy_root(ir, p->root);
  set_attr(usual, "callee", symbol_attr(ir, symbol_name(ir, root)));
  set_attr(usual, MARK_APART, mlirIntegerAttrGet(ir->i64, count_axes(p)));
  arms[0].yields = results(ir, usual);
  arms[1].yields = results(ir, clone_op(&arms[1].builder, p->request, &(Map){0}));
  Value fits = result(build_external_call(&b, "__adlir_launch_fits", ir->i1,
                                          VALUES(build_integer(&b, ir->i32, count_axes(p)))),
                      0);
  Op choice = build_if(&b, fits, arms[0], arms[1]);
  b = builder_before(ir, choice);
  Program *own = list_steps(ir, usual);
  Map values = given_arguments(own);
  Value shaped = read_through_shared(own, &b, &values);
  if (shaped.ptr)
    mlirOperationSetOperand(choice, 0, build_binary(&b, OP_AND, fits, shaped));
  replace_op(p->request, results(ir, choice));
}

void version_kernels(Ir *ir) {
  EACH_OF (request, ir->gpu ? chosen_requests(ir) : (Ops){0}) {
    if (kind_of(ir, request) != OP_GRADIENT || !has_attr(request, MARK_ALONE) ||
        has_attr(request, "split") || request_width(request) > 1 ||
        kind_of(ir, parent_op(request)) == OP_IF)
      continue;
    Program *p = analyze_request(ir, request);
    if (p && p->functions.count == 1 && p->steps.count <= MOST_STEPS && has_flat_arguments(p))
      add_version(p);
  }
}
