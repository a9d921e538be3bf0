/* Replaces each launch by the runtime's calls on a task. */
#include "offload/offload.h"

#include "ir/report.h"
#include "ir/symbols.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void call_on_task(const Builder *b, const char *verb, Value task, Values inputs) {
  Values all = VALUES(task);
  APPEND(b->ir->arena, all, inputs);
  build_external_call(b, format(b->ir->arena, "__adlir_task_%s", verb), (Type){0}, all);
}

KernelName launched_name(const Ir *ir, Op launch) {
  KernelName name = parse_kernel_name(ir->arena, text_attr(ir, launch, "kernel"));
  const char *mode = text_attr(ir, launch, "derivative"),
             *activities = text_attr(ir, launch, "activities");
  if (mode)
    PUSH(ir->arena, name.orders,
         (KernelOrder){same_text(mode, "gradient"), 1, activities ? activities : ""});
  return name;
}

static void set_value(const Builder *b, Value task, Value index, Value value) {
  Ir *ir = b->ir;
  Builder start = builder_at_entry(ir, b->before);
  value = SAME(type_of(value), ir->i1) ? build_resize(b, value, ir->i8, false) : value;
  Value home = build_variable(&start, type_of(value));
  build_store(b, value, home);
  call_on_task(b, "set_value", task,
               VALUES(index, home, build_size(b, size_of(ir, type_of(value)))));
}

static void serialise(const Builder *b, Value task, int at, Value value,
                      KernelParameter parameter) {
  Value index = build_size(b, at);
  if (!is_pointer(value))
    set_value(b, task, index, value);
  else if (parameter.partner >= 0)
    call_on_task(b, "set_shadow_of", task,
                 VALUES(index, value, build_size(b, parameter.partner),
                        build_integer(b, b->ir->i32, parameter.is_adjoint)));
  else if (parameter.sums)
    call_on_task(b, "set_sums", task, VALUES(index, value, build_size(b, parameter.sums)));
  else
    call_on_task(b, "set_buffer", task, VALUES(index, value));
}

static void serialise_all(const Builder *b, Value task, KernelName name, Values arguments) {
  KernelParameters parameters = kernel_parameters(b->ir->arena, name, arguments.count);
  for (int i = 0; i < arguments.count && i < parameters.count; i++)
    serialise(b, task, i, arguments.items[i], parameters.items[i]);
  if (arguments.count + 1 == parameters.count && LAST(parameters).sums)
    call_on_task(b, "set_adjoints", task,
                 VALUES(build_size(b, arguments.count), build_size(b, LAST(parameters).sums)));
  int64_t parts = 1;
  EACH (order, name.orders)
    parts *= 1 + order.width;
  if (ends_with(name.entry, CUDA_SUFFIX) && arguments.count)
    call_on_task(b, "set_shared", task, VALUES(arguments.items[0], build_size(b, parts)));
}

/* Release 0.1 passes a pointer that has no tangent as its own. */
static void clear_missing_tangents(const Builder *b, Op launch) {
  int count = operand_count(launch) - LAUNCH_EXTENTS;
  EACH_OF (parameter, kernel_parameters(b->ir->arena, launched_name(b->ir, launch), count)) {
    int at = LAUNCH_EXTENTS + parameter_at;
    if (parameter.partner < 0 || parameter_at >= count || !is_pointer(operand(launch, at)))
      continue;
    Value tangent = operand(launch, at),
          primal = operand(launch, LAUNCH_EXTENTS + parameter.partner);
    mlirOperationSetOperand(launch, at,
                            build_select(b, build_compare(b, NE, tangent, primal), tangent,
                                         build_null(b, type_of(tangent))));
  }
}

static const char *lower_launch(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  const char *mode = text_attr(ir, op, "derivative");
  if (mode && same_text(mode, "tangent"))
    clear_missing_tangents(&b, op);
  KernelName name = launched_name(ir, op);
  const char *full = full_kernel_name(ir->arena, name);
  Values opening = VALUES(build_address(&b, declare_variable(ir, image_name(name.entry))),
                          build_string(&b, position_text(ir, b.location)));
  Value task = result(build_external_call(&b, "__adlir_task_open", ir->pointer, opening), 0);
  call_on_task(
      &b, "set_kernel", task,
      VALUES(build_string(&b, full), build_string(&b, short_kernel_name(ir->arena, full))));
  Values inputs = operands(ir, op);
  call_on_task(&b, "set_shape", task, (Values){inputs.items, LAUNCH_EXTENTS, 0});
  serialise_all(&b, task, name, values_from(inputs, LAUNCH_EXTENTS));
  if (result_count(op))
    call_on_task(&b, "hold", task, VALUES(build_integer(&b, ir->i32, !has_attr(op, MARK_WATCHED))));
  else
    call_on_task(&b, "launch", task, NO_VALUES);
  replace_op(op, result_count(op) ? VALUES(task) : NO_VALUES);
  return full;
}

void lower_launches(Ir *ir) {
  Ops launches = nested_ops_of_kind(ir, ir->module, OP_LAUNCH);
  Map kernels = {0};
  EACH (launch, launches)
    map_add(ir->arena, &kernels, intern(ir, text_ref(lower_launch(ir, launch))));
  /* Release builds of LLVM leave its own statistics out. */
  if (launches.count && getenv("ADLIR_STATISTICS"))
    fprintf(stderr, "ad-lower-launches: %d kernels, %d launches\n", kernels.entries.count,
            launches.count);
}
