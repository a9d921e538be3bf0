/* Simplifies the code that a test controls, given that its two sides are equal. It is a shortcut if
 * each store then writes back what was there, and both arms give the same results. */
#include "analysis/activity/shortcuts.h"

#include "ir/control.h"
#include "ir/motion.h"

#include <math.h>

/* How far back from the branch a value is followed. */
enum { DEPTH = 12 };

typedef struct {
  Value same; /* Null if it is `number`. */
  double number;
  bool depends; /* On the tested value. */
  bool risky;   /* It may be singular at the tie, which may be why the program tests. */
} Known;

typedef struct {
  Program *p;
  Ir *ir;
  Op test, branch;
  Equality sides;
  Map known;   /* Value -> Known. */
  Map changed; /* Carried value that does not keep its initial one -> Known. */
  bool stale;  /* `changed` has grown since `known` was cleared. */
  Map pinned;
  Values bases;
} Folder;

static bool is_infinite(const Ir *ir, Value value) {
  double number;
  return constant_float(ir, value, &number) && !isfinite(number);
}

enum { ON_EQUAL = 1, ON_GREATER = 2, ON_LESS = 4, ALWAYS = 7 };

/* For which orders of two numbers it holds. MLIR counts the unordered predicates from 8. */
static int64_t orders_of(Op compare) {
  int64_t predicate = integer_attr(compare, "predicate");
  return (predicate + (predicate > ALWAYS)) & ALWAYS;
}

bool is_varied_comparison(const Program *p, Op op) {
  if (kind_of(p->ir, op) != OP_FCMP || has_attr(op, MARK_MUTED) || has_attr(op, MARK_GUARD) ||
      !is_float(operand(op, 0)) || SAME(operand(op, 0), operand(op, 1)) || !orders_of(op) ||
      orders_of(op) == ALWAYS)
    return false;
  for (int i = 0; i < 2; i++)
    if (is_infinite(p->ir, operand(op, i)) || defined_by(p->ir, operand(op, i), OP_DETACH).ptr)
      return false;
  return is_varied(p, operand(op, 0)) || is_varied(p, operand(op, 1));
}

static bool is_zero(const Ir *ir, Value value) {
  double number;
  return constant_float(ir, value, &number) && number == 0;
}

/* `fabs(x) > 0` is one too. */
bool is_varied_equality(const Program *p, Op op, Equality *equality) {
  if (!is_varied_comparison(p, op))
    return false;
  int64_t holds = orders_of(op);
  int first = is_constant(p->ir, operand(op, 0));
  *equality = (Equality){operand(op, first), operand(op, !first)};
  Op size = is_zero(p->ir, equality->right) ? defined_by(p->ir, equality->left, OP_ABS) : (Op){0};
  if (IS_NULL(size))
    return !(holds & ON_GREATER) == !(holds & ON_LESS);
  equality->left = operand(size, 0);
  return !(holds & ON_EQUAL) != !(holds & (first ? ON_LESS : ON_GREATER));
}

static Known number(double value) { return (Known){.number = value}; }
static bool is(Known known, double value) { return IS_NULL(known.same) && known.number == value; }
static bool agree(Known a, Known b) { return SAME(a.same, b.same) && a.number == b.number; }

static Known unknown(Value value, Known a, Known b) {
  return (Known){value, 0, a.depends || b.depends, a.risky || b.risky};
}

static Known fold_sum(Value value, Known a, Known b, double sign) {
  if (IS_NULL(a.same) && IS_NULL(b.same) &&
      (!a.number || !b.number || a.number == -sign * b.number))
    return number(a.number + sign * b.number);
  if (sign < 0 && agree(a, b) && !a.risky)
    return number(0);
  return is(b, 0) ? a : is(a, 0) && sign > 0 ? b : unknown(value, a, b);
}

static Known fold_product(Value value, Known a, Known b) {
  if ((is(a, 0) && !b.risky) || (is(b, 0) && !a.risky))
    return number(0);
  return is(a, 1) ? b : is(b, 1) ? a : unknown(value, a, b);
}

static Known fold_quotient(Value value, Known a, Known b) {
  b.risky |= b.same.ptr ? b.depends : b.number == 0;
  return is(a, 0) && !b.risky ? a : is(b, 1) ? a : unknown(value, a, b);
}

static Known known_of(Folder *f, Value value, int depth);

static Known fold_op(Folder *f, Op op, int depth) {
  const Rule *rule = rule_of(f->ir, op);
  OpKind kind = kind_of(f->ir, op);
  Value value = result(op, 0);
  Known in[3] = {{0}}, all = {value};
  if (!rule && kind != OP_SELECT && kind != OP_FP_EXTEND && kind != OP_FP_TRUNCATE)
    return all;
  for (int i = 0; i < operand_count(op); i++)
    all = unknown(value, all, in[i] = known_of(f, operand(op, i), depth - 1));
  all.risky |= rule && *rule->libm && !rule->cheap && all.depends;
  switch (kind) {
  case OP_FLOAT_ADD:
  case OP_FLOAT_SUB:
    return fold_sum(value, in[0], in[1], kind == OP_FLOAT_ADD ? 1 : -1);
  case OP_FLOAT_MUL:
    return fold_product(value, in[0], in[1]);
  case OP_FLOAT_DIV:
    return fold_quotient(value, in[0], in[1]);
  case OP_FMA:
  case OP_MUL_ADD:
    return is(in[2], 0) || is(fold_product(value, in[0], in[1]), 0)
               ? fold_sum(value, fold_product(value, in[0], in[1]), in[2], 1)
               : all;
  case OP_FLOAT_NEGATE:
    return in[0].same.ptr ? all : number(-in[0].number);
  case OP_FP_EXTEND:
  case OP_FP_TRUNCATE:
    return is(in[0], 0) || is(in[0], 1) ? in[0] : all;
  case OP_SELECT:
    return agree(in[1], in[2]) ? in[1] : all;
  default:
    return all;
  }
}

static Known remember(Folder *f, Value value, Known known) {
  return *RECORD(f->ir->arena, &f->known, value.ptr, Known) = known;
}

static Known known_of(Folder *f, Value value, int depth) {
  const Known *found = map_get(&f->known, value.ptr);
  Known known = {0};
  if (found)
    return *found;
  if (constant_float(f->ir, value, &known.number))
    return known;
  Op op = definition(value);
  if (!depth || IS_NULL(op) || result_count(op) != 1 || !is_float(value))
    return (Known){value};
  known = fold_op(f, op, depth);
  for (int i = 0; i < operand_count(op); i++)
    known.depends |= IS_NULL(known.same) && known_of(f, operand(op, i), 0).depends;
  return remember(f, value, known);
}

static Known fold(Folder *f, Value value) { return known_of(f, value, DEPTH); }

static bool only_reads(Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return (kind == OP_LOAD && is_plain(op)) || kind == OP_TYPED || kind == OP_OBSERVE ||
         is_doomed(ir, op) || (!mlirOperationGetNumRegions(op) && bridge_is_effect_free(op));
}

/* The branch changes no memory, so what it loads is there throughout. */
static bool is_current(const Folder *f, Op load) {
  if (is_inside(load, f->branch))
    return true;
  if (!SAME(mlirOperationGetBlock(load), mlirOperationGetBlock(f->branch)))
    return false;
  for (; !SAME(load, f->branch); load = mlirOperationGetNextInBlock(load))
    if (!only_reads(f->ir, load))
      return false;
  return true;
}

static bool lies_at(Folder *f, Value value, Op access) {
  Op load = value.ptr ? defined_by(f->ir, value, OP_LOAD) : (Op){0};
  if (IS_NULL(load) || !SAME(type_of(value), type_of(accessed_value(f->ir, access))) ||
      !is_current(f, load))
    return false;
  Ranges ranges = {f->ir};
  Address a = split_address(&ranges, operand(load, 0));
  Address b = split_address(&ranges, accessed_address(f->ir, access));
  return SAME(a.base, b.base) && !a.offset.unknown && are_equal(f->ir->arena, a.offset, b.offset);
}

static bool writes_back(Folder *f, Op store) {
  Value value = operand(store, 0);
  Known known = fold(f, value);
  if (!is_plain(store) || f->ir->device || runs_in_team(f->p, enclosing_function(f->ir, store)))
    return false; /* Another thread may own that place. */
  if (!SAME(value, known.same) && !map_get(&f->pinned, value.ptr))
    return false;
  return lies_at(f, known.same, store) ||
         (agree(known, fold(f, f->sides.left)) && lies_at(f, f->sides.left, store));
}

static void note_base(Folder *f, Op access) {
  Value base = base_of(f->ir, accessed_address(f->ir, access));
  EACH (known, f->bases)
    if (SAME(known, base))
      return;
  if (is_available(base, f->test))
    PUSH(f->ir->arena, f->bases, base);
}

static bool fold_block(Folder *f, Block block);

static bool fold_if(Folder *f, Op op) {
  for (int i = 0; i < 2; i++)
    if (region_block(op, i).ptr && !fold_block(f, region_block(op, i)))
      return false;
  EACH_OF (output, results(f->ir, op)) {
    Known a = fold(f, arm_yields(f->ir, op, 0).items[output_at]);
    Known b = fold(f, arm_yields(f->ir, op, 1).items[output_at]);
    remember(f, output, agree(a, b) ? a : unknown(output, a, b));
  }
  return true;
}

/* A carried value is taken to stay as it starts, until a round shows that it does not. */
static bool fold_loop(Folder *f, Op op) {
  Loop loop = loop_of(f->ir, op);
  EACH (value, loop.carried) {
    const Known *changed = map_get(&f->changed, value.ptr);
    remember(f, value, changed ? *changed : fold(f, loop.initial.items[value_at]));
  }
  if (!fold_block(f, loop.body))
    return false;
  EACH (value, loop.carried) {
    Known first = fold(f, value), next = fold(f, loop.next.items[value_at]);
    bool kept = !SAME(first.same, value) && agree(first, next);
    Known either = unknown(value, first, next);
    if (!kept && (!SAME(first.same, value) || either.depends != first.depends ||
                  either.risky != first.risky)) {
      *RECORD(f->ir->arena, &f->changed, value.ptr, Known) = either;
      f->stale = true;
    }
    remember(f, loop.results.items[value_at],
             kept ? first : unknown(loop.results.items[value_at], first, next));
  }
  return true;
}

static void pin_results(Folder *f, Op op) {
  EACH_OF (output, results(f->ir, op)) {
    Known known = fold(f, output);
    if (is_float(output) && !is_constant(f->ir, output) && !SAME(known.same, output))
      *RECORD(f->ir->arena, &f->pinned, output.ptr, Pin) = (Pin){f->test, known.same, known.number};
  }
}

static bool is_harmless(Folder *f, Op op) {
  OpKind kind = kind_of(f->ir, op);
  if (kind == OP_LOAD || kind == OP_STORE)
    note_base(f, op);
  if (kind == OP_STORE)
    return writes_back(f, op);
  if (kind == OP_LOAD && lies_at(f, f->sides.left, op))
    remember(f, result(op, 0), fold(f, f->sides.left));
  for (int i = 0; result_count(op) && !is_float(result(op, 0)) && i < operand_count(op); i++)
    if (fold(f, operand(op, i)).risky)
      return false; /* It may lead to an index, or to a loop's end. */
  return only_reads(f->ir, op);
}

static bool fold_any(Folder *f, Op op) {
  bool folded = kind_of(f->ir, op) == OP_IF ? fold_if(f, op)
                : is_loop(f->ir, op)        ? fold_loop(f, op)
                                            : is_harmless(f, op);
  if (folded)
    pin_results(f, op);
  return folded;
}

static bool fold_block(Folder *f, Block block) {
  EACH_OP (op, block)
    if (!SAME(op, terminator(block)) && !fold_any(f, op))
      return false;
  return true;
}

/* An scf.if or a select. */
static bool changes_nothing(Folder *f, Op branch) {
  Map before = f->pinned;
  f->branch = branch;
  do {
    f->known = f->pinned = (Map){0};
    f->stale = false;
    Known right = fold(f, f->sides.right);
    right.depends = true;
    remember(f, f->sides.left, right);
    if (!fold_any(f, branch))
      return false;
  } while (f->stale);
  EACH (entry, before.entries)
    map_put(f->ir->arena, &f->pinned, entry.key, entry.value);
  EACH_OF (output, results(f->ir, branch))
    if (SAME(fold(f, output).same, output))
      return false;
  return true;
}

static bool controls_only_shortcuts(Folder *f, Value condition) {
  EACH_USE (use, condition) {
    Op user = mlirOpOperandGetOwner(use);
    OpKind kind = kind_of(f->ir, user);
    bool joins = (kind == OP_AND || kind == OP_OR || kind == OP_XOR || kind == OP_SELECT) &&
                 SAME(type_of(result(user, 0)), f->ir->i1);
    if (joins ? !controls_only_shortcuts(f, result(user, 0))
              : (kind != OP_IF && kind != OP_SELECT) || !changes_nothing(f, user))
      return false;
  }
  return true;
}

Shortcuts find_shortcuts(Program *p) {
  Arena *arena = p->ir->arena;
  Shortcuts found = {0};
  EACH (step, p->steps) {
    Folder f = {p, p->ir, step.op};
    if (!is_varied_equality(p, step.op, &f.sides) ||
        !controls_only_shortcuts(&f, result(step.op, 0)))
      continue;
    *RECORD(arena, &found.tests, step.op.ptr, Values) = f.bases;
    EACH (entry, f.pinned.entries) {
      Pins *pins = RECORD(arena, &found.pins, entry.key, Pins);
      PUSH(arena, *pins, *(Pin *)entry.value);
    }
  }
  return found;
}
