/* Replaces each launch by the runtime's calls on a task. */
#include "offload/offload.h"

#include "ir/kernel_names.h"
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

static void serialise(const Builder *b, Value task, int index, Value value, bool is_shadow) {
  Ir *ir = b->ir;
  if (is_pointer(value)) {
    call_on_task(b, is_shadow ? "set_shadow" : "set_buffer", task,
                 VALUES(build_size(b, index), value));
    return;
  }
  Builder start = builder_at_entry(ir, b->before);
  value = SAME(type_of(value), ir->i1) ? build_resize(b, value, ir->i8, false) : value;
  Value home = build_variable(&start, type_of(value));
  build_store(b, value, home);
  call_on_task(b, "set_value", task,
               VALUES(build_size(b, index), home, build_size(b, size_of(ir, type_of(value)))));
}

static void serialise_all(const Builder *b, Value task, Values arguments, const char *activities) {
  int index = 0, adjoints = 0;
  for (int at = 0; index < arguments.count; at++) {
    char activity = (char)(activities && at < (int)strlen(activities) ? activities[at] : 'c');
    for (int i = 0; i <= (activity == 'd') && index < arguments.count; i++, index++)
      serialise(b, task, index, arguments.items[index], i);
    adjoints += activity == 'o';
  }
  if (adjoints)
    call_on_task(b, "set_adjoints", task, VALUES(build_size(b, index), build_size(b, adjoints)));
}

static const char *lower_launch(Ir *ir, Op op) {
  Builder b = builder_before(ir, op);
  KernelName name = {text_attr(ir, op, "kernel"), text_attr(ir, op, "derivative"),
                     text_attr(ir, op, "activities")};
  const char *full = full_kernel_name(ir->arena, name);
  Values opening = VALUES(build_address(&b, declare_variable(ir, "adlir.image")),
                          build_string(&b, position_text(ir, b.location)));
  Value task = result(build_external_call(&b, "__adlir_task_open", ir->pointer, opening), 0);
  call_on_task(
      &b, "set_kernel", task,
      VALUES(build_string(&b, full), build_string(&b, short_kernel_name(ir->arena, full))));
  Values inputs = operands(ir, op);
  call_on_task(&b, "set_shape", task, (Values){inputs.items, LAUNCH_EXTENTS, 0});
  serialise_all(&b, task, values_from(inputs, LAUNCH_EXTENTS), name.activities);
  call_on_task(&b, result_count(op) ? "keep" : "launch", task, NO_VALUES);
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
