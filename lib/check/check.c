/* Whatever passes this check, the later stages differentiate correctly. It asks only whether a
 * value varies, never whether it is useful: a lost derivative is by definition not useful. */
#include "check/check.h"

#include "check/messages.h"
#include "ir/calls.h"
#include "ir/kernel_names.h"

#include <string.h>

static const char detach_hint[] = "wrap the value in ad_detach() if that is intended";

static bool carries_derivative(const Program *p, Value value) {
  return is_varied(p, value) && (window_kinds(value_window(p, value)) & HOLDS_FLOAT);
}

/* A node that holds a derivative and that the value leads to, or null. */
static const Node *derivative_behind(const Program *p, Value value) {
  if (is_float(value) || (is_pointer(value) && origin_of(p, value) == ORIGIN_CONSTANT) ||
      !has_shadow(p, cell_of(p, value)))
    return NULL;
  EACH_OF (node, reachable_nodes(p, cell_of(p, value)))
    if (holds_varied(p, (Cell){node}))
      return node;
  return NULL;
}

const void *derivative_in(const Program *p, Value value) {
  return carries_derivative(p, value) ? value.ptr : (const void *)derivative_behind(p, value);
}

static void report_ambiguous(const Program *p, Op op, Values suspects) {
  report_loss(p, (Loss){op, suspects, .hint = "copy the members one by one"},
              "cannot tell which of the bytes moved here are floats [ad-unknown-type]");
}

static void report_unknown(const Program *p, Op op, Value suspect) {
  report_loss(
      p,
      (Loss){op, VALUES(suspect),
             .hint = "give the parameter its real pointer type, and compile with debug types"},
      "cannot tell the type of the data copied to the output here [ad-unknown-type]");
}

static void report_mangled(const Program *p, Op op, Values suspects, const void *lost) {
  report_loss(p, (Loss){op, suspects, lost, detach_hint}, MANGLED_MESSAGE);
}

static bool walks_bytes(const Program *p, Op store) {
  Op gep = defined_by(p->ir, operand(store, 1), OP_GEP);
  return gep.ptr && size_of(p->ir, element_type(gep)) == 1 &&
         !gep_indices(p->ir, gep).items[0].known &&
         stored_size(p->ir, type_of(operand(store, 0))) == 1 && is_loop(p->ir, parent_op(store)) &&
         defined_by(p->ir, operand(store, 0), OP_LOAD).ptr;
}

/* LLVM writes this where it knows a pointer to be null, on a path that no valid program takes. */
static bool is_null_based(const Program *p, Value address) {
  Value base = base_of(p->ir, address);
  return is_constant(p->ir, base) && IS_NULL(defined_by(p->ir, base, OP_ADDRESS_OF));
}

/* A float that only a debug type tells of, such as a hash table's load factor, has no adjoint. */
static bool moves_floats(const Program *p, Cell cell) {
  EACH (step, p->steps) {
    if ((step.role == ROLE_LOAD || step.role == ROLE_STORE) &&
        cell_of(p, accessed_address(p->ir, step.op)).node == cell.node &&
        is_varied(p, accessed_value(p->ir, step.op)) &&
        !is_integer(accessed_value(p->ir, step.op)) &&
        (window_kinds(access_window(p, step.op)) & HOLDS_F32))
      return true;
    for (int i = 0; step.role == ROLE_COPY && i < 2; i++)
      if (cell_of(p, operand(step.op, i)).node == cell.node)
        return true;
  }
  return false;
}

static bool is_typed(const Program *p, Value value) { return scalar_kind(p->ir, type_of(value)); }

static bool comes_from_typed(const Program *p, Value value) {
  Moves moves = definition(value).ptr ? moves_of(p->ir, definition(value)) : (Moves){0};
  return moves.count == 1 &&
         (is_typed(p, moves.items[0].from) || comes_from_typed(p, moves.items[0].from));
}

/* An integer that is loaded from among folded members, or from where a copy of them went, seems to
 * be a float too. */
static bool is_surely_float(const Program *p, Value bits) {
  Op load = defined_by(p->ir, bits, OP_LOAD);
  if (IS_NULL(load))
    return comes_from_typed(p, bits);
  Cell cell = cell_of(p, operand(load, 0));
  return !has_flag(cell, NODE_SMEARED) &&
         !(accesses_as_integer(load) && (kinds_at(cell, 0) & HOLDS_INTEGER));
}

static void check_store(const Program *p, Op op) {
  Value value = operand(op, 0), address = operand(op, 1);
  Cell cell = cell_of(p, address);
  bool pointer =
      is_pointer(value) && origin_of(p, value) == ORIGIN_SHADOWED && derivative_behind(p, value);
  if (origin_of(p, address) == ORIGIN_CONSTANT) {
    if ((carries_derivative(p, value) || pointer) && !is_null_based(p, address))
      report_lost_store(p, (Loss){op, VALUES(value), derivative_in(p, value)}, address);
  } else if (writes_fragment(p, op) && walks_bytes(p, op)) {
    report_loss(p, (Loss){op, .hint = "use memcpy"},
                "derivative is lost in this copy of a float or a pointer, byte by byte "
                "[ad-bit-manipulation]");
  } else if (carries_derivative(p, value) &&
             ((is_declared_integer(p, op) && is_surely_float(p, value)) ||
              (access_window(p, op).ambiguous && !has_flag(cell, NODE_TAGGED)))) {
    report_ambiguous(p, op, VALUES(value));
  } else if (is_varied(p, value) && !value_window(p, value).parts.count &&
             has_flag(cell, NODE_DUPLICATED)) {
    report_unknown(p, op, value);
  } else if (is_pointer(value) && has_flag(cell, NODE_DUPLICATED) && p->reverse &&
             has_shadow(p, cell_of(p, value)) &&
             (window_kinds(window_at(p, cell, 8)) & HOLDS_F32) && moves_floats(p, cell)) {
    report_ambiguous(p, op, VALUES(value));
  }
}

static bool is_untypable(const Program *p, Cell cell, int64_t length) {
  Pattern pattern = pattern_at(p, cell, length);
  return p->reverse && pattern.ambiguous && has_shadow(p, cell) &&
         (!has_flag(cell, NODE_TAGGED) ||
          (pattern.kinds & (HOLDS_OTHER_FLOAT | HOLDS_F80 | HOLDS_NARROW)));
}

static void check_copy(const Program *p, Op op) {
  Value target = operand(op, 0), source = operand(op, 1);
  Cell from = cell_of(p, source), to = cell_of(p, target);
  int64_t length = constant_length(p->ir, op);
  Pattern pattern = pattern_at(p, to, length);
  if (is_null_based(p, target))
    return;
  if (origin_of(p, source) == ORIGIN_CONSTANT || !has_shadow(p, from)) {
    if (is_untypable(p, to, length) && (pattern.kinds & HOLDS_POINTER))
      report_ambiguous(p, op, VALUES(target, source));
    return;
  }
  if (origin_of(p, target) == ORIGIN_CONSTANT) {
    pattern = pattern_at(p, from, length);
    if (reads_varied(p, from, length) && ((pattern.kinds & HOLDS_FLOAT) || pattern.incomplete))
      report_lost_store(p, (Loss){op, VALUES(source), from.node}, target);
    else if ((pattern.kinds & HOLDS_POINTER) && derivative_behind(p, source))
      report_lost_store(p, (Loss){op, VALUES(source), derivative_behind(p, source)}, target);
  } else if (is_untypable(p, to, length) || is_untypable(p, from, length)) {
    report_ambiguous(p, op, VALUES(target, source));
  } else if (is_device_call(p->ir, op) && p->reverse && holds_varied(p, from) &&
             (pattern.incomplete || pattern.ambiguous)) {
    report_loss(p, (Loss){op, VALUES(source), .hint = "give the pointers their real types"},
                "cannot tell the type of the data that this copies [ad-unknown-type]");
  } else if (p->reverse && pattern.incomplete && holds_varied(p, from) &&
             !cuts_doubles(p, to, length) &&
             (has_flag(to, NODE_DUPLICATED) || (has_flag(to, NODE_ESCAPED) && !pattern.kinds))) {
    report_unknown(p, op, source);
  } else if (length >= 0 && length < 8 && holds_varied(p, from) &&
             window_at(p, from, length).partial && !has_flag(from, NODE_SMEARED) &&
             (p->ir->device || !cuts_doubles(p, to, length))) {
    report_mangled(p, op, VALUES(source), from.node);
  }
}

static bool leads_to_derivative(const Program *p, Op global) {
  EACH_OF (node, reachable_nodes(p, global_cell(p, global)))
    if (holds_varied(p, (Cell){node}))
      return true;
  return false;
}

static bool is_listed(const Ir *ir, Op callee, Op global) {
  const char *names = callee.ptr ? text_attr(ir, callee, MARK_USES) : NULL;
  return names && strstr(names, format(ir->arena, " %s ", symbol_name(ir, global)));
}

/* Code of the program's own can name any variable, and another library those that are not static.
 */
static bool may_name(Ir *ir, Op op, Op callee, Op global) {
  if (IS_NULL(callee) || openmp_construct(ir, op))
    return true;
  if (has_attr(callee, MARK_OPAQUE))
    return !has_attr(callee, MARK_USES);
  return !is_system_function(symbol_name(ir, callee)) && !strstr(symbol_name(ir, global), ".local");
}

static void check_exposed_globals(const Program *p, Op op, Op callee, const char *what) {
  Ir *ir = p->ir;
  EACH_OF (global, kind_of(ir, op) == OP_CALL ? p->globals : (Ops){0}) {
    bool listed = is_listed(ir, callee, global),
         calls_back = listed && !has_attr(callee, MARK_OPAQUE);
    if (has_attr(global, "constant") || !(listed || may_name(ir, op, callee, global)) ||
        !leads_to_derivative(p, global))
      continue;
    const char *hint =
        listed ? "give it a rule, or wrap the call in ad_no_diff() if it does not use the variable"
               : "make the variable static, or compile the function's source with ad-cc";
    report_loss(p, (Loss){op, .hint = hint, .global = global, .may_repeat = true},
                "'%s' %s a derivative, and may be used by %s%s [ad-no-derivative]",
                display_name(ir, global),
                holds_varied(p, global_cell(p, global)) ? "holds" : "leads to",
                calls_back ? "a callback or a thread through " : "", what);
    return;
  }
}

static const char *describe_opaque(const Program *p, Op op, Op callee) {
  Ir *ir = p->ir;
  if (kind_of(ir, op) == OP_INLINE_ASM)
    return "inline assembly";
  if (openmp_construct(ir, op))
    return openmp_construct(ir, op);
  if (kind_of(ir, op) == OP_CALL && IS_NULL(callee))
    return "this call, whose target is not known";
  if (IS_NULL(callee))
    return format(ir->arena, "'%s'",
                  has_attr(op, "intrin") ? text_attr(ir, op, "intrin") : op_name(op));
  const char *obstacle = text_attr(ir, callee, MARK_OPAQUE);
  return format(ir->arena, "'%s', which %s", display_name(ir, callee),
                obstacle ? obstacle : "has no body and no derivative rule");
}

static void check_rule_argument(const Program *p, Op op, int at) {
  Value input = operand(op, at);
  const char *name = display_name(p->ir, referenced_symbol(p->ir, op));
  if (!is_pointer(input))
    return;
  if (!takes_route(p, op, BY_RULE) && derivative_behind(p, input))
    refuse_losing(p, op, derivative_behind(p, input),
                  "use AD_FORWARD_RULE and AD_REVERSE_RULE, which get shadows",
                  format(p->ir->arena,
                         "the rule for '%s' cannot take the derivative behind "
                         "argument %d here [ad-no-derivative]",
                         name, at + 1));
  if (!is_varied_call(p, op))
    return;
  if (lists_number(op, "writes", at) &&
      (!takes_route(p, op, BY_RULE) || origin_of(p, input) == ORIGIN_CONSTANT))
    refuse(p, op, "give it memory that has a shadow, and a rule that gets shadows",
           "derivative is lost in what '%s' writes through argument %d [ad-lost-derivative]", name,
           at + 1);
}

static void check_custom(const Program *p, Op op) {
  for (int i = 0; i < operand_count(op) && !takes_route(p, op, BY_NOTHING); i++)
    check_rule_argument(p, op, i);
  if (takes_route(p, op, BY_NOTHING) && is_varied_call(p, op))
    refuse(p, op, "ask for one direction at a time",
           "the rule for '%s' takes pointers, so it has only one lane [ad-no-derivative]",
           display_name(p->ir, referenced_symbol(p->ir, op)));
}

static void check_launch(const Program *p, Op op) {
  if (!is_varied_call(p, op))
    return;
  if (has_attr(p->request, "sparsity"))
    refuse(p, op, "ask for a dense matrix", "a launch has no sparsity pattern [ad-unsupported]");
  else if (p->reverse && result_count(op))
    refuse(p, op, "use forward mode on the outside, as ad_hvp does",
           "a launch's gradient cannot be differentiated in reverse mode [ad-unsupported]");
  EACH_OF (input, operands(p->ir, op))
    if (carries_derivative(p, input) && !is_float(input))
      refuse_losing(p, op, input.ptr, "pass it as a float of its own, or in a buffer",
                    "a launch cannot pass a derivative in a struct like this [ad-unsupported]");
}

static const char *opaque_hint(const Program *p, Op callee) {
  if (callee.ptr && !text_attr(p->ir, callee, MARK_OPAQUE))
    return "compile its source with ad-cc or give it a rule; wrap the call in ad_no_diff() if it "
           "has no derivative";
  return callee.ptr ? "give it a rule; wrap the call in ad_no_diff() if it has no derivative"
                    : "wrap it in ad_no_diff() if it has no derivative";
}

static void refuse_again(const Program *p, Op op) {
  refuse(p, op,
         "split mode and sparse matrices have one order, and so have unions of floats and doubles; "
         "a function that "
         "writes to existing objects needs forward mode on the outside",
         "this derivative cannot be differentiated again [ad-unsupported]");
}

/* flang calls its runtime behind tests of its own, which the user cannot see. */
static bool is_unknown_intrinsic(const Program *p, Op callee, Values suspects) {
  bool any = false;
  EACH (suspect, suspects)
    any |= carries_derivative(p, suspect) || is_certain_value(p->ir, &p->certain, suspect);
  return any && callee.ptr && starts_with(symbol_name(p->ir, callee), "_Fortran");
}

static void check_opaque(const Program *p, Op op) {
  Ir *ir = p->ir;
  if (kind_of(ir, op) == OP_CUSTOM || kind_of(ir, op) == OP_LAUNCH) {
    (kind_of(ir, op) == OP_CUSTOM ? check_custom : check_launch)(p, op);
    return;
  }
  Op callee = referenced_symbol(ir, op);
  const char *what = describe_opaque(p, op, callee);
  if (callee.ptr && starts_with(symbol_name(ir, callee), "__adlir_")) {
    refuse_again(p, op);
    return;
  }
  Loss loss = {op, .hint = opaque_hint(p, callee), .may_repeat = callee.ptr};
  /* A team's reverse sweep would have to take the lock in the opposite order. */
  bool locks = effect_of(ir, op) && !runs_in_team(p, enclosing_function(ir, op));
  EACH_OF (input, locks ? NO_VALUES : operands(ir, op)) {
    const void *lost = derivative_in(p, input);
    if (lost)
      PUSH(ir->arena, loss.suspects, input);
    loss.lost = loss.lost ? loss.lost : lost;
  }
  const char *text = format(ir->arena, "cannot differentiate through %s [ad-no-derivative]", what);
  if (is_unknown_intrinsic(p, callee, loss.suspects))
    refuse_losing(p, op, loss.lost, loss.hint, text);
  else if (loss.lost)
    report_loss(p, loss, "%s", text);
  if (!loss.lost || !is_certain(p, loss))
    check_exposed_globals(p, op, callee, what);
}

static void check_no_rule(const Program *p, Op op) {
  const Rule *rule = rule_of(p->ir, op);
  EACH_OF (input, operands(p->ir, op))
    if (carries_derivative(p, input) && (!rule || !rule->partials[0]) &&
        scalar_kind(p->ir, type_of(input)) != HOLDS_OTHER_FLOAT)
      report_loss(p, (Loss){op, VALUES(input), .hint = detach_hint},
                  "'%s' has no derivative rule [ad-no-derivative]",
                  rule ? rule->libm : op_name(op));
}

static void check_atomic(const Program *p, Op op) {
  Cell cell = cell_of(p, operand(op, 0));
  Value value = operand(op, operand_count(op) - 1);
  unsigned kinds = window_kinds(value_window(p, value));
  if (is_atomic_take(p->ir, op) && !p->reverse)
    return;
  if (p->reverse && has_attr(p->request, "derived") && mlirValueGetFirstUse(result(op, 0)).ptr)
    refuse(p, op, "compute it in a kernel of its own, or make the request in the kernel",
           "a gradient runs its kernel again, when this atomic update may give another result "
           "[ad-unsupported]");
  else if (is_atomic_sum(p->ir, op)) {
    if (carries_derivative(p, value) && origin_of(p, operand(op, 0)) == ORIGIN_CONSTANT)
      report_lost_store(p, (Loss){op, VALUES(value), value.ptr}, operand(op, 0));
  } else if (carries_derivative(p, value) || ((kinds & HOLDS_FLOAT) && holds_varied(p, cell)) ||
             ((kinds & HOLDS_POINTER) && has_shadow(p, cell) && !has_flag(cell, NODE_SMEARED)))
    report_loss(p,
                (Loss){op, VALUES(operand(op, 0), value),
                       .hint = "outside a parallel region, only an addition whose old value is "
                               "unused may be atomic"},
                "cannot differentiate an atomic update [ad-unsupported]");
}

static void check_inspect(const Program *p, Op op) {
  const Effect *effect = effect_of(p->ir, op);
  if (p->reverse && calls_function(p->ir, op, "__adlir_clear_inner_mirror"))
    refuse_again(p, op);
  for (int i = 0; i < operand_count(op); i++) {
    char use = operand_effect(effect, i);
    Cell cell = cell_of(p, operand(op, i));
    if (use == 'z' && derivative_in(p, operand(op, i)))
      report_loss(p,
                  (Loss){op, VALUES(operand(op, i)), derivative_in(p, operand(op, i)),
                         "give it AD_FORWARD_RULE and AD_REVERSE_RULE, which get every shadow"},
                  "a linear function has a derivative only by its input, but another argument has "
                  "one [ad-no-derivative]");
    if ((use == 'w' || use == 'W') && is_pointer(operand(op, i)) && holds_varied(p, cell) &&
        (kinds_at(cell, 0) & HOLDS_FLOAT) && !has_flag(cell, NODE_SMEARED))
      report_loss(p, (Loss){op, VALUES(operand(op, i))},
                  "'%s' overwrites floats that have derivatives [ad-no-derivative]",
                  display_name(p->ir, referenced_symbol(p->ir, op)));
  }
}

static bool goes_to_typed(const Program *p, Value value) {
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    if (moves_of(p->ir, user).count == 1 &&
        (is_typed(p, result(user, 0)) || goes_to_typed(p, result(user, 0))))
      return true;
  }
  return false;
}

static bool hides_floats(const Program *p, Op op) {
  EACH_OF (move, moves_of(p->ir, op)) {
    Window filled = window_at(p, shifted(cell_of(p, result(op, 0)), move.to), move.length);
    if (is_float(move.from) && is_integer(result(op, 0)) && may_hide_floats(p, move.from) &&
        (window_kinds(filled) & (HOLDS_F32 | HOLDS_POINTER)))
      return true;
  }
  return false;
}

/* A word in memory may be a union's integer, which is left to a check at run time. One that is cast
 * from or to a float or a pointer is not. */
static void check_bits(const Program *p, Op op) {
  Value output = result(op, 0);
  bool certain = forges_result(p, op) && goes_to_typed(p, output);
  Values inputs = becomes_float(p, output) ? mangled_operands(p, op) : NO_VALUES;
  EACH (input, inputs)
    certain |= is_float(input) || (comes_from_typed(p, input) && carries_derivative(p, input));
  if (certain)
    report_mangled(p, op, inputs, inputs.count ? inputs.items[0].ptr : NULL);
  else if (hides_floats(p, op))
    report_ambiguous(p, op, operands(p->ir, op));
}

/* Reports a value only where its trouble starts. */
static void check_result(const Program *p, Step step, Value value) {
  Window window = is_varied(p, value) ? value_window(p, value) : (Window){0};
  if ((window_kinds(window) & HOLDS_OTHER_FLOAT) &&
      (step.role == ROLE_CONVERT || step.role == ROLE_LOAD))
    report_loss(p, (Loss){step.op, VALUES(operand(step.op, 0))},
                "only float, double and long double can carry a derivative [ad-unsupported]");
  else if (window.ambiguous && step.role == ROLE_LOAD && access_window(p, step.op).ambiguous &&
           !has_flag(cell_of(p, operand(step.op, 0)), NODE_TAGGED))
    report_ambiguous(p, step.op, VALUES(operand(step.op, 0)));
}

/* The runtime's tags, and its sums for teams, know floats and doubles only. */
static void check_long_doubles(const Program *p, Step step) {
  bool copies = step.role == ROLE_COPY;
  if (!copies && step.role != ROLE_LOAD && step.role != ROLE_STORE)
    return;
  Value address = copies ? operand(step.op, 1) : accessed_address(p->ir, step.op);
  Cell cell = cell_of(p, address);
  bool special = has_flag(cell, NODE_TAGGED) || is_shared_node(p, cell.node);
  if (p->reverse && special && holds_varied(p, cell) &&
      (copies ? node_kinds(cell.node) : window_kinds(access_window(p, step.op))) & HOLDS_F80)
    report_loss(p, (Loss){step.op, VALUES(address), .hint = "use double here"},
                "a long double has no adjoint in memory that threads share, or that is reused for "
                "other floats [ad-unsupported]");
}

static void check_load(const Program *p, Op op) {
  Value value = result(op, 0);
  if (is_declared_integer(p, op) && has_shadow(p, cell_of(p, operand(op, 0))) &&
      goes_to_typed(p, value))
    report_ambiguous(p, op, VALUES(operand(op, 0)));
}

static void (*const checks[ROLE_COUNT])(const Program *, Op) = {
    [ROLE_STORE] = check_store,     [ROLE_COPY] = check_copy,         [ROLE_OPAQUE] = check_opaque,
    [ROLE_NO_RULE] = check_no_rule, [ROLE_PRIMITIVE] = check_no_rule, [ROLE_ATOMIC] = check_atomic,
    [ROLE_INSPECT] = check_inspect, [ROLE_LOAD] = check_load,         [ROLE_INTEGER] = check_bits,
    [ROLE_ROUTINE] = check_routine, [ROLE_MOVE] = check_bits};

static void check_boundary(const Program *p) {
  EACH_OF (parameter, block_arguments(p->ir, function_body(p->root))) {
    Window window = value_window(p, parameter);
    if (is_varied(p, parameter) && ((window_kinds(window) & HOLDS_OTHER_FLOAT) || window.ambiguous))
      refuse(p, p->request, NULL,
             "only float, double and long double can carry a derivative [ad-unsupported]");
  }
  if (p->mirrored && p->ir->device)
    refuse(p, p->request, "pass that memory as an argument, with enzyme_dup and a shadow",
           "a derivative is stored through a pointer that a global holds [ad-lost-derivative]");
}

static bool is_only_used_flat(const Program *p, Op global) {
  EACH (step, p->steps)
    if (step.role == ROLE_GLOBAL && SAME(referenced_symbol(p->ir, step.op), global))
      EACH_USE (use, result(step.op, 0))
        if (kind_of(p->ir, mlirOpOperandGetOwner(use)) != OP_SPACE_CAST)
          return false;
  return true;
}

/* The shadows of a kernel's variables are in shared memory. A launch that the host's request makes
 * gets more of that than the static limit. */
static void check_device_globals(const Program *p) {
  int64_t bytes = 0, shadow_bytes = 0;
  EACH (global, p->globals) {
    bool shared = is_shared_global(p->ir, global),
         shadowed = !has_attr(global, "constant") && has_shadow(p, global_cell(p, global));
    bytes += shared ? size_of(p->ir, global_type(global)) : 0;
    shadow_bytes += shadowed ? size_of(p->ir, global_type(global)) * request_width(p->request) : 0;
    if (shadowed && !shared && (!p->ir->gpu || !is_only_used_flat(p, global)))
      refuse(p, p->request, "use an argument, or __shared__ memory",
             "a kernel cannot keep a derivative in '%s' [ad-unsupported]",
             display_name(p->ir, global));
  }
  if (p->ir->gpu && shadow_bytes && bytes + shadow_bytes > STATIC_SHARED_BYTES &&
      !has_attr(p->request, "derived"))
    refuse(
        p, p->request, "make the request in the host's code, or use an extern __shared__ array",
        "with the shadows of its variables, this kernel needs %lld bytes of static shared memory, "
        "which ends at 48 KiB [ad-unsupported]",
        (long long)bytes + shadow_bytes);
}

/* Any barrier that the import has not made an offload.barrier. */
static bool is_foreign_barrier(const Ir *ir, Op op) {
  const char *intrinsic = text_attr(ir, op, "intrin"), *assembly = text_attr(ir, op, "asm_string");
  for (const char *at = assembly; at && (at = strstr(at, "bar")); at++)
    if ((at == assembly || at[-1] != 'm') &&
        (starts_with(at, "bar.") || starts_with(at, "barrier")))
      return true;
  return starts_with(intrinsic ? intrinsic : op_name(op), intrinsic ? "llvm.nvvm.bar" : "nvvm.bar");
}

static bool is_fence(const Ir *ir, Op op) {
  const char *intrinsic = text_attr(ir, op, "intrin"), *assembly = text_attr(ir, op, "asm_string");
  const char *name = assembly ? assembly : intrinsic ? intrinsic : op_name(op);
  return strstr(name, "membar") || strstr(name, "fence") || strstr(name, "memory.barrier");
}

/* Adjoints pass between threads wherever values do, so a barrier needs its mirror image. */
static void check_barriers(const Program *p) {
  EACH (step, p->steps) {
    if (step.role == ROLE_OPAQUE && is_foreign_barrier(p->ir, step.op))
      refuse(p, step.op, "use __syncthreads() or __syncwarp()",
             "the reverse sweep cannot wait at this kind of barrier [ad-unsupported]");
    else if (is_fence(p->ir, step.op))
      refuse(p, step.op, "end the kernel here, and go on in another",
             "the reverse sweep cannot follow values that pass between threads by a fence "
             "[ad-unsupported]");
  }
}

static bool reads_texture(const Ir *ir, Op op) {
  const char *intrinsic = text_attr(ir, op, "intrin"), *assembly = text_attr(ir, op, "asm_string");
  if (intrinsic)
    return matches_any(intrinsic, LIST(Strings, const char *, "*.tex.*", "*.tld4.*", "*.suld.*"));
  return assembly && matches_any(assembly, LIST(Strings, const char *, "tex.*", "tld4.*", "suld.*",
                                                "*[[:space:]{;]tex.*"));
}

/* Every use of the value, or of its parts, is in ad_detach(). */
static bool is_detached(Ir *ir, Value value) {
  EACH_USE (use, value) {
    Op user = mlirOpOperandGetOwner(use);
    if (kind_of(ir, user) != OP_DETACH &&
        !(moves_of(ir, user).count && is_detached(ir, result(user, 0))))
      return false;
  }
  return true;
}

/* A texture's handle does not say what memory is behind it. */
static void check_textures(const Program *p) {
  EACH (step, p->steps)
    if (reads_texture(p->ir, step.op) && !has_attr(step.op, MARK_MUTED) && result_count(step.op) &&
        !is_detached(p->ir, result(step.op, 0)))
      warn(
          p->ir, step.op,
          "a texture or a surface is read as a constant, even if its memory has a derivative; read "
          "through a pointer, or wrap the value in ad_detach() [ad-lost-derivative]");
}

void check_request(Ir *ir, Op request) {
  Program *p = analyze_request(ir, request);
  if (!p)
    return;
  p->certain = find_certain(p);
  if (!has_attr(p->request, "derived"))
    check_ends(p);
  check_boundary(p);
  check_threads(p);
  check_round_trips(p);
  if (p->ir->device) {
    check_device_globals(p);
    check_textures(p);
  }
  if (p->ir->device && p->reverse)
    check_barriers(p);
  EACH (step, p->steps) {
    if (has_attr(step.op, MARK_MUTED))
      continue;
    if (checks[step.role])
      checks[step.role](p, step.op);
    check_long_doubles(p, step);
    for (int i = 0; i < result_count(step.op); i++)
      check_result(p, step, result(step.op, i));
  }
}

void check_requests(Ir *ir) {
  EACH_OF (request, chosen_requests(ir))
    check_request(ir, request);
}
