#include "analysis/loops/footprint.h"

#include "analysis/library.h"
#include "ir/motion.h"
#include "ir/teams.h"
#include "ir/vectors.h"

#include <string.h>

enum { FIRST_OWN_SPACE = 2 };

static bool is_null_pointer(const Ir *ir, Value value) {
  return defined_by(ir, value, OP_NULL).ptr || defined_by(ir, value, OP_POISON).ptr;
}

/* A container that may be empty chooses between its allocation and null. */
static Value object_of(const Ir *ir, Value address) {
  Op op = definition(address);
  if (IS_NULL(op))
    return is_callable(ir, mlirBlockGetParentOperation(defining_block(address))) ? address
                                                                                 : NO_VALUE;
  OpKind kind = kind_of(ir, op);
  if (kind == OP_GEP)
    return object_of(ir, operand(op, 0));
  for (int arm = 0; kind == OP_IF && arm < 2; arm++) {
    int at = (int)mlirOpResultGetResultNumber(address);
    if (is_null_pointer(ir, operand(terminator(region_block(op, arm)), at)))
      return object_of(ir, operand(terminator(region_block(op, !arm)), at));
  }
  const Effect *effect = kind == OP_CALL ? effect_of((Ir *)ir, op) : NULL;
  bool allocates =
      effect && (effect->kind == EffectAllocate || effect->kind == EffectAllocateZeroed);
  return allocates || kind == OP_ALLOCA || kind == OP_SCRATCH ? address : NO_VALUE;
}

static bool is_allocation(Access a) {
  return (a.traits & FRESH) || (a.object.ptr && definition(a.object).ptr);
}

static int64_t space_number(Access a) { return mlirIntegerAttrGetValueInt(a.space); }

bool is_local(Access access) {
  return is_allocation(access) &&
         (access.space.ptr ? space_number(access) >= FIRST_OWN_SPACE : access.traits & LINEAR);
}

bool is_allocated_in(Access access, Op part) {
  return (access.traits & FRESH) ||
         (is_allocation(access) && is_defined_inside(access.object, part));
}

bool has_traits(Access access, unsigned traits) { return (access.traits & traits) == traits; }

/* Code without a body reaches no shadow and no local object, but through its operands. */
static bool keeps_clear_of(Access a, Access b) {
  if ((a.traits & OPAQUE) && IS_NULL(a.object) && !(a.traits & READS))
    return (b.traits & LINEAR) || is_local(b);
  return (a.traits & LINEAR) && b.space.ptr && space_number(b) % 2 == 0;
}

bool may_overlap(Access a, Access b) {
  if (!(a.traits & (READS | WRITES)) || !(b.traits & (READS | WRITES)) ||
      (a.space.ptr && b.space.ptr && !SAME(a.space, b.space)) || keeps_clear_of(a, b) ||
      keeps_clear_of(b, a))
    return false;
  bool known = (a.object.ptr || (a.traits & FRESH)) && (b.object.ptr || (b.traits & FRESH));
  return !known || SAME(a.object, b.object) || !(is_allocation(a) || is_allocation(b));
}

bool meets(Access access, Accesses others, unsigned traits) {
  EACH (other, others)
    if (has_traits(other, traits) && may_overlap(access, other))
      return true;
  return false;
}

unsigned traits_of(Accesses accesses) {
  unsigned traits = 0;
  EACH (access, accesses)
    traits |= access.traits;
  return traits;
}

bool may_follow(const Ir *ir, Access access, Op op) {
  Op function = enclosing_function(ir, op);
  for (op = outermost_loop(ir, op); !SAME(op, function); op = parent_op(op))
    for (Op at = access.op; !SAME(at, function); at = parent_op(at))
      if (SAME(mlirOperationGetBlock(at), mlirOperationGetBlock(op)))
        return !mlirOperationIsBeforeInBlock(at, op);
  return true;
}

Accesses accesses_from(const Ir *ir, Accesses all, Op op) {
  Accesses later = {0};
  EACH (access, all)
    if (may_follow(ir, access, op))
      PUSH(ir->arena, later, access);
  return later;
}

Accesses distinct_accesses(const Ir *ir, Accesses all) {
  Accesses distinct = {0};
  Map objects = {0};
  EACH_REVERSED (access, all) {
    Map *spaces = RECORD(ir->arena, &objects, access.object.ptr ? access.object.ptr : ir, Map);
    Ints *seen = RECORD(ir->arena, spaces, access.space.ptr ? access.space.ptr : ir, Ints);
    bool known = false;
    EACH (traits, *seen)
      known |= traits == (int)access.traits;
    if (known)
      continue;
    PUSH(ir->arena, *seen, (int)access.traits);
    PUSH(ir->arena, distinct, access);
  }
  return distinct;
}

typedef struct {
  Footprints *f;
  Ir *ir;
  Accesses found;
  Ops callees;
} Collector;

static void add_range(Collector *c, Op op, unsigned traits, Value address, Value bytes) {
  PUSH(c->ir->arena, c->found,
       (Access){op, traits, object_of(c->ir, address), attr_of(op, MARK_SPACE), address, bytes});
}

static void add_access(Collector *c, Op op, unsigned traits, Value address, Value value) {
  Type type = type_of(value), element = bridge_linear_element(type);
  bool untyped = has_attr(op, "mixed") || has_attr(op, "tagged") || has_attr(op, "overlaid");
  add_range(c, op, traits | (untyped ? MIXED : 0) | (is_plain(op) ? 0 : OPAQUE | READS), address,
            NO_VALUE);
  LAST(c->found).size = element.ptr ? stored_size(c->ir, element) * bridge_linear_width(type)
                                    : stored_size(c->ir, type);
}

static void add_traits(Collector *c, Op op, unsigned traits) {
  PUSH(c->ir->arena, c->found, (Access){op, traits});
}

static void add_shadow_copy(Collector *c, Op op) {
  const char *pattern = text_attr(c->ir, op, "pattern");
  bool untyped = has_attr(op, "tagged_target") || has_attr(op, "tagged_source") ||
                 has_attr(op, "message") || strpbrk(pattern, "mwut");
  unsigned traits = LINEAR | (untyped ? MIXED : 0);
  if (!is_null_pointer(c->ir, operand(op, 1)))
    add_range(c, op, traits | READS | (strchr(pattern, 'p') ? UNSTABLE : 0), operand(op, 1),
              operand(op, 2));
  add_range(c, op, traits | WRITES | (strchr(pattern, 'p') ? POINTERS : 0), operand(op, 0),
            operand(op, 2));
}

static void add_call(Collector *c, Op op) {
  Op callee = callee_of(c->ir, op);
  const Accesses *summary = RECORD(c->ir->arena, &c->f->summaries, callee.ptr, Accesses);
  PUSH(c->ir->arena, c->callees, callee);
  if (IS_NULL(function_body(callee)))
    add_traits(c, op, OPAQUE | READS | WRITES | MIXED);
  if (kind_of(c->ir, op) == OP_CHECKPOINTED || kind_of(c->ir, op) == OP_STEPS)
    add_traits(c, op, DEFERS | OPAQUE | WRITES);
  EACH (access, *summary) {
    Value parameter = access.object;
    access.op = op;
    if (parameter.ptr)
      access.object = object_of(c->ir, operand(op, (int)mlirBlockArgumentGetArgNumber(parameter)));
    PUSH(c->ir->arena, c->found, access);
  }
}

/* A message that arrives may land anywhere. */
static void add_described(Collector *c, Op op) {
  char use = effect_of(c->ir, op)->kind == EffectAccess ? access_use(c->ir, op) : 0;
  if (use == 'r')
    add_range(c, op, READS | (has_attr(op, MARK_STABLE) ? 0 : UNSTABLE), operand(op, 0),
              operand(op, 1));
  else if (use == 'u' || use == 'l')
    add_range(c, op, READS | UNSTABLE | WRITES, operand(op, 0), operand(op, 1));
  else
    add_traits(c, op, LIBRARY | (use ? WRITES : 0));
}

static bool is_one(const Ir *ir, Value value) {
  int64_t number;
  return constant_integer(ir, value, &number) && number == 1;
}

/* The place is known of a scalar, and of a run of bytes. */
static void add_matrix(Collector *c, Op op, unsigned traits, Matrix matrix, Value address) {
  bool is_run = is_one(c->ir, operand(op, matrix.first + SIZE_MEMBER)) &&
                is_one(c->ir, operand(op, matrix.first + COLUMNS_MEMBER)) &&
                is_one(c->ir, operand(op, matrix.first + DOWN_MEMBER));
  add_range(c, op, traits, address, is_run ? operand(op, matrix.first + ROWS_MEMBER) : NO_VALUE);
  LAST(c->found).size = matrix.bytes;
  if (matrix.bytes == UNKNOWN_LENGTH && !is_run)
    LAST(c->found).address = NO_VALUE;
}

/* Without a matrix, it works on those of messages that were begun elsewhere. */
static void add_library(Collector *c, Op op) {
  Matrices matrices = matrices_of(c->ir, op);
  add_traits(c, op, LIBRARY | (matrices.count ? 0 : LINEAR | READS | WRITES));
  EACH (matrix, matrices) {
    Value shadow = operand(op, matrix.first + SHADOW_MEMBER);
    if (!is_null_pointer(c->ir, shadow))
      add_matrix(c, op, LINEAR | READS | (is_output(matrix.use) ? WRITES : 0), matrix, shadow);
  }
}

/* These functions of the runtime change none of the program's memory before the reverse sweep ends.
 */
static bool is_bookkeeping(const char *name) {
  return matches_any(name, LIST(Strings, const char *, "__adlir_checkpoints_limit",
                                "__adlir_checkpoints_touch", "__adlir_request_*",
                                "__adlir_note_place", "__adlir_loop_open", "__adlir_loop_length",
                                "__adlir_loop_end", "__adlir_owner", "__adlir_launch_records"));
}

static void add_other(Collector *c, Op op) {
  if (is_described(c->ir, op)) {
    add_described(c, op);
    return;
  }
  const char *callee = kind_of(c->ir, op) == OP_CALL ? text_attr(c->ir, op, "callee") : NULL;
  const Effect *effect = callee ? effect_of(c->ir, op) : NULL;
  if (mlirOperationGetNumRegions(op) || bridge_is_effect_free(op) ||
      (effect && effect->kind == EffectQuery) || (callee && is_bookkeeping(callee)))
    return;
  bool teamwork = effect && effect->kind == EffectTeamwork;
  add_traits(c, op, OPAQUE | (teamwork ? TEAMWORK : WRITES));
  for (int i = 0; i < operand_count(op); i++)
    if (is_pointer(operand(op, i)) && (!teamwork || writes_operand(effect, i)))
      PUSH(c->ir->arena, c->found,
           (Access){op, OPAQUE | READS | WRITES | (teamwork ? TEAMWORK : 0),
                    object_of(c->ir, operand(op, i))});
}

/* What a user's rule does to the shadows that it is given is not known. */
static void add_rule_call(Collector *c, Op op) {
  bool pointers = false;
  for (int i = 0; i < operand_count(op); i++)
    pointers |=
        !is_linear(operand(op, i)) && !is_float(operand(op, i)) && !is_integer(operand(op, i));
  add_traits(c, op, OPAQUE | WRITES | ALLOCATES | (pointers ? READS | DEFERS | MIXED : 0));
}

static bool is_scalar_or_vector(Type type) {
  return mlirTypeIsAFloat(scalar_type(type)) || mlirTypeIsAInteger(scalar_type(type));
}

static void add_op(Collector *c, Op op) {
  switch (kind_of(c->ir, op)) {
  case OP_LOAD:
    add_access(c, op, READS | (has_attr(op, MARK_STABLE) ? 0 : UNSTABLE), operand(op, 0),
               result(op, 0));
    break;
  case OP_STORE:
    add_access(c, op, WRITES | (is_scalar_or_vector(type_of(operand(op, 0))) ? 0 : POINTERS),
               operand(op, 1), operand(op, 0));
    break;
  case OP_LINEAR_LOAD:
    add_access(c, op, LINEAR | READS, operand(op, 0), result(op, 0));
    break;
  case OP_LINEAR_TAKE:
    add_access(c, op, LINEAR | READS | WRITES, operand(op, 0), result(op, 0));
    break;
  case OP_LINEAR_STORE:
    add_access(c, op, LINEAR | WRITES, operand(op, 1), operand(op, 0));
    break;
  case OP_LINEAR_ACCUMULATE:
    add_access(c, op, LINEAR | READS | WRITES, operand(op, 1), operand(op, 0));
    break;
  case OP_LINEAR_COPY:
    add_shadow_copy(c, op);
    break;
  case OP_MEMCPY:
  case OP_MEMMOVE:
    add_range(c, op, READS | UNSTABLE, operand(op, 1), operand(op, 2));
    LAST(c->found).space = (Attr){0}; /* It is the target's. */
    add_range(c, op, WRITES, operand(op, 0), operand(op, 2));
    break;
  case OP_MEMSET:
    add_range(c, op, WRITES, operand(op, 0), operand(op, 2));
    break;
  case OP_UNDO:
    add_access(c, op, WRITES | DEFERS, operand(op, 1), operand(op, 0));
    break;
  case OP_RELEASE:
    add_traits(c, op, DEFERS);
    break;
  case OP_SCRATCH:
    add_traits(c, op, ALLOCATES);
    break;
  case OP_REVERSE_ONLY_CALL:
    add_traits(c, op, DEFERS | OPAQUE | WRITES);
    break;
  case OP_LIBRARY:
    add_library(c, op);
    break;
  case OP_KEEP:
    add_matrix(c, op, READS, matrix_at(c->ir, op, 0), operand(op, 0));
    break;
  case OP_BACKUP:
    add_range(c, op, READS | ALLOCATES, operand(op, 0), operand(op, 1));
    break;
  case OP_RULE_CALL:
    add_rule_call(c, op);
    break;
  case OP_REVERSE_CALL: /* It may take back stores, which its forward call does not list here. */
    add_traits(c, op, OPAQUE | WRITES);
    break;
  case OP_TEAM_BARRIER: /* Here the other threads' writes arrive. */
    add_traits(c, op, TEAMWORK | OPAQUE | WRITES | DEFERS);
    break;
  case OP_EVENT:
  case OP_RECALL:
    add_traits(c, op, TEAMWORK | OPAQUE | WRITES | DEFERS | MIXED);
    break;
  case OP_RELOAD:
  case OP_DEADLINE:
  case OP_TOUCH:
  case OP_FORGET:
  case OP_ARENA:
  case OP_BORROW:
  case OP_TAPE_MARK:
  case OP_TAPE_REWIND:
  case OP_ALLOCA:
  case OP_ANNOTATION:
  case OP_SLOT:
  case OP_SAVE:
  case OP_RESTORE:
  case OP_TIE:
  case OP_LINEAR_REQUIRE_ZERO:
    break;
  default:
    add_other(c, op);
  }
}

static bool is_summarized(const Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  return kind == OP_LINEAR_CALL || kind == OP_FUNCTION_CALL || kind == OP_FORWARD_CALL ||
         is_closure(ir, op);
}

/* A closure is a call, unless it is the root. */
static void collect(Collector *c, Op op, bool is_root) {
  if (is_doomed(c->ir, op))
    return;
  if (is_summarized(c->ir, op) && !(is_root && is_closure(c->ir, op))) {
    add_call(c, op);
    return;
  }
  add_op(c, op);
  /* Windows on it have to be emptied before the arena may take it back. */
  const char *sharing = text_attr(c->ir, op, "sharing");
  if (sharing && same_text(sharing, SHARED_BY_MAKER))
    add_traits(c, op, TEAMWORK | MIXED);
  EACH_INNER_BLOCK (block, op)
    EACH_OP (inner, block)
      if (!SAME(inner, terminator(block)))
        collect(c, inner, false);
}

/* What a function's summary was made from. */
typedef struct {
  Ops callees;
  int entries; /* Of their summaries. */
  bool made;
} Basis;

static int count_entries(Footprints *f, Ops functions) {
  int count = 0;
  EACH (function, functions)
    count += RECORD(f->ir->arena, &f->summaries, function.ptr, Accesses)->count;
  return count;
}

/* Gives whether the summary grew. */
static bool summarize(Footprints *f, Op function, Basis *basis) {
  if (basis->made && basis->entries == count_entries(f, basis->callees))
    return false;
  Collector c = {f, f->ir};
  collect(&c, function, true);
  *basis = (Basis){c.callees, count_entries(f, c.callees), true};
  bool hides = kind_of(f->ir, function) == OP_PARALLEL && !has_attr(function, "nested");
  for (int i = 0; i < c.found.count; i++) {
    Access access = c.found.items[i];
    if (hides && (access.traits & TEAMWORK))
      access = (Access){0};
    bool fresh = is_allocation(access);
    c.found.items[i] = (Access){.traits = access.traits | (fresh ? FRESH : 0),
                                .object = fresh ? NO_VALUE : access.object,
                                .space = access.space};
  }
  Accesses *summary = RECORD(f->ir->arena, &f->summaries, function.ptr, Accesses);
  int before = summary->count;
  *summary = distinct_accesses(f->ir, c.found);
  return summary->count != before;
}

Accesses accesses_in(Footprints *f, Op root) {
  f->walk = (CallWalk){f->ir, is_summarized, f->walk.seen};
  (is_callable(f->ir, root) ? walk_inside : walk_calls)(&f->walk, root);
  Basis *bases = NEW_ARRAY(f->ir->arena, Basis, f->walk.functions.count);
  for (bool grew = true; grew; grew &= f->walk.recursive) {
    grew = false;
    EACH (function, f->walk.functions)
      grew |= summarize(f, function, &bases[function_at]);
  }
  Collector c = {f, f->ir};
  collect(&c, root, true);
  return c.found;
}

static bool is_numeric(Type type) {
  for (int64_t i = 0; is_struct_type(type) && i < member_count(type); i++)
    if (!is_numeric(member_type(type, i)))
      return false;
  return is_struct_type(type) || is_scalar_or_vector(type) || bridge_linear_element(type).ptr;
}

bool passes_on_pointers(const Ir *ir, Op op) {
  bool repeats = is_loop(ir, op);
  EACH_OF (output, repeats ? loop_of(ir, op).next : results(ir, op))
    if (!is_numeric(type_of(output)) &&
        (!repeats || (definition(output).ptr && is_defined_inside(output, op))))
      return true;
  return false;
}
