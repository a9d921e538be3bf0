#include "analysis/roles.h"

#include "ir/calls.h"
#include "ir/control.h"
#include "ir/teams.h"
#include <string.h>

enum { MASK_DEPTH = 8 };

static int64_t value_size(Ir *ir, Value value) { return stored_size(ir, type_of(value)); }

static int64_t position_offset(Ir *ir, Op op) {
  Type type = type_of(operand(op, 0));
  Attr position = attr_of(op, "position");
  int64_t offset = 0;
  for (int i = 0; i < mlirDenseArrayGetNumElements(position); i++) {
    offset += member_offset(ir, type, mlirDenseI64ArrayGetElement(position, i));
    type = member_type(type, mlirDenseI64ArrayGetElement(position, i));
  }
  return offset;
}

/* The byte offset that an op extracts from or inserts at; -1 if it is not constant. */
static int64_t member_place(Ir *ir, Op op) {
  if (has_attr(op, "position"))
    return position_offset(ir, op);
  int64_t lane;
  if (!constant_integer(ir, operand(op, operand_count(op) - 1), &lane))
    return -1;
  return member_offset(ir, type_of(operand(op, 0)), lane);
}

static void add_move(Ir *ir, Moves *moves, Move move) {
  if (move.length > 0)
    PUSH(ir->arena, *moves, move);
}

static void member_moves(Ir *ir, Op op, bool insert, Moves *moves) {
  int64_t place = member_place(ir, op), size = value_size(ir, result(op, 0));
  Value whole = operand(op, 0);
  if (place >= 0 && !insert)
    add_move(ir, moves, (Move){whole, place, 0, size});
  if (place < 0 || !insert)
    return;
  int64_t end = place + value_size(ir, operand(op, 1));
  add_move(ir, moves, (Move){whole, 0, 0, place});
  add_move(ir, moves, (Move){operand(op, 1), 0, place, end - place});
  add_move(ir, moves, (Move){whole, end, end, size - end});
}

static void shuffle_moves(Ir *ir, Op op, Moves *moves) {
  Attr mask = attr_of(op, "mask");
  Type type = type_of(operand(op, 0));
  int64_t lanes = member_count(type), size = size_of(ir, member_type(type, 0));
  for (int i = 0; i < mlirDenseArrayGetNumElements(mask); i++) {
    int64_t lane = mlirDenseI32ArrayGetElement(mask, i);
    if (lane >= 0)
      add_move(ir, moves, (Move){operand(op, lane >= lanes), lane % lanes * size, i * size, size});
  }
}

int64_t least_float_bytes(const Ir *ir) { return ir->gpu ? 2 : 4; }

/* Sets of the lanes, each the size of the least float, of an integer of up to 128 bits. */
typedef struct {
  unsigned live, full; /* Those that may be other than zero, and those that are all ones. */
} Lanes;

static bool constant_lanes(Ir *ir, Value value, Lanes *lanes) {
  Attr attr = is_constant(ir, value) ? attr_of(definition(value), "value") : (Attr){0};
  if (IS_NULL(attr) || !mlirAttributeIsAInteger(attr))
    return false;
  const char *text = print_attr(ir, attr); /* The C API reads only 64 bits. */
  unsigned __int128 number = 0;
  for (const char *digit = text + (*text == '-'); *digit >= '0' && *digit <= '9'; digit++)
    number = 10 * number + (unsigned)(*digit - '0');
  number = *text == '-' ? -number : number;
  *lanes = (Lanes){0};
  int64_t size = least_float_bytes(ir);
  uint32_t ones = UINT32_MAX >> (32 - 8 * size);
  for (int i = 0; i < value_size(ir, value) / size; i++, number >>= 8 * size) {
    lanes->live |= (unsigned)((number & ones) != 0) << i;
    lanes->full |= (unsigned)((number & ones) == ones) << i;
  }
  return true;
}

static unsigned live_lanes(Ir *ir, Value value, int depth) {
  int64_t size = least_float_bytes(ir);
  unsigned all = (1U << (value_size(ir, value) + size - 1) / size) - 1;
  Lanes lanes;
  if (constant_lanes(ir, value, &lanes))
    return lanes.live;
  Op op = definition(value);
  OpKind kind = op.ptr && depth ? kind_of(ir, op) : OP_OTHER;
  if (kind == OP_ZEXT)
    return live_lanes(ir, operand(op, 0), 0);
  if (kind == OP_AND || kind == OP_OR) {
    unsigned left = live_lanes(ir, operand(op, 0), depth - 1);
    unsigned right = live_lanes(ir, operand(op, 1), depth - 1);
    return kind == OP_AND ? left & right : left | right;
  }
  int64_t bits;
  if ((kind != OP_SHL && kind != OP_LSHR) || !constant_integer(ir, operand(op, 1), &bits) ||
      bits < 0 || bits >= 128 || bits % (8 * size))
    return all;
  unsigned shifted = live_lanes(ir, operand(op, 0), depth - 1);
  return all & (kind == OP_SHL ? shifted << bits / 8 / size : shifted >> bits / 8 / size);
}

static void move_lanes(Ir *ir, Moves *moves, Value from, unsigned lanes) {
  int64_t size = least_float_bytes(ir);
  for (int64_t first = 0, end = 0; lanes >> first; first = end + 1) {
    for (end = first; lanes >> end & 1;)
      end++;
    add_move(ir, moves, (Move){from, size * first, size * first, size * (end - first)});
  }
}

/* The masks and merges by which the ABI and SROA pack several members into one integer. */
static void lane_moves(Ir *ir, Op op, OpKind kind, Moves *moves) {
  Lanes mask;
  if (kind == OP_AND && constant_lanes(ir, operand(op, 1), &mask) && mask.live == mask.full)
    move_lanes(ir, moves, operand(op, 0), mask.full);
  if (kind == OP_AND)
    return;
  unsigned left = live_lanes(ir, operand(op, 0), MASK_DEPTH);
  unsigned right = live_lanes(ir, operand(op, 1), MASK_DEPTH);
  if (!(left & right)) {
    move_lanes(ir, moves, operand(op, 0), left);
    move_lanes(ir, moves, operand(op, 1), right);
  }
}

static void integer_moves(Ir *ir, Op op, OpKind kind, Moves *moves) {
  Value from = operand(op, 0);
  int64_t size = value_size(ir, result(op, 0)), from_size = value_size(ir, from), bits;
  if (kind == OP_TRUNC || kind == OP_ZEXT || kind == OP_POINTER_TO_INT) {
    int64_t length = size < from_size ? size : from_size;
    if (length % least_float_bytes(ir) == 0)
      add_move(ir, moves, (Move){from, 0, 0, length});
  } else if (kind == OP_AND || kind == OP_OR) {
    if (size >= 2 * least_float_bytes(ir) && size <= 16)
      lane_moves(ir, op, kind, moves);
  } else if (constant_integer(ir, operand(op, 1), &bits) && bits >= 0 &&
             bits % (8 * least_float_bytes(ir)) == 0) {
    int64_t bytes = bits / 8;
    add_move(ir, moves,
             (Move){from, kind == OP_SHL ? 0 : bytes, kind == OP_SHL ? bytes : 0, size - bytes});
  }
}

Moves moves_of(Ir *ir, Op op) {
  Moves moves = {0};
  OpKind kind = kind_of(ir, op);
  switch (kind) {
  case OP_BITCAST:
  case OP_FREEZE:
  case OP_INT_TO_POINTER:
    add_move(ir, &moves, (Move){operand(op, 0), 0, 0, value_size(ir, operand(op, 0))});
    break;
  case OP_EXTRACT_VALUE:
  case OP_EXTRACT_ELEMENT:
  case OP_INSERT_VALUE:
  case OP_INSERT_ELEMENT:
    member_moves(ir, op, kind == OP_INSERT_VALUE || kind == OP_INSERT_ELEMENT, &moves);
    break;
  case OP_SHUFFLE:
    shuffle_moves(ir, op, &moves);
    break;
  case OP_POINTER_TO_INT:
  case OP_TRUNC:
  case OP_ZEXT:
  case OP_SHL:
  case OP_LSHR:
  case OP_AND:
  case OP_OR:
    if (is_integer(result(op, 0)))
      integer_moves(ir, op, kind, &moves);
    break;
  default:
    break;
  }
  return moves;
}

/* Zero stands for the ops that role_of has to look at more closely. */
static const Role roles[OP_KIND_COUNT] = {
    [OP_ADDRESS_OF] = ROLE_GLOBAL,  [OP_ALLOCA] = ROLE_ALLOCA,
    [OP_GEP] = ROLE_ADDRESS,        [OP_SPACE_CAST] = ROLE_ADDRESS,
    [OP_FP_EXTEND] = ROLE_CONVERT,  [OP_FP_TRUNCATE] = ROLE_CONVERT,
    [OP_LOAD] = ROLE_LOAD,          [OP_STORE] = ROLE_STORE,
    [OP_ATOMIC_RMW] = ROLE_ATOMIC,  [OP_COMPARE_EXCHANGE] = ROLE_ATOMIC,
    [OP_SELECT] = ROLE_SELECT,      [OP_IF] = ROLE_IF,
    [OP_FOR] = ROLE_LOOP,           [OP_WHILE] = ROLE_LOOP,
    [OP_FUNCTION_CALL] = ROLE_CALL, [OP_BARRIER] = ROLE_BARRIER,
    [OP_NO_DIFF] = ROLE_NO_DIFF,    [OP_CUSTOM] = ROLE_OPAQUE,
    [OP_PARALLEL] = ROLE_CALL,      [OP_TEAM_BARRIER] = ROLE_TEAMWORK,
    [OP_EVENT] = ROLE_TEAMWORK,     [OP_RECALL] = ROLE_TEAMWORK};

static const bool inert[OP_KIND_COUNT] = {
    [OP_ICMP] = true,     [OP_FCMP] = true,  [OP_INT_TO_FLOAT] = true, [OP_UINT_TO_FLOAT] = true,
    [OP_DETACH] = true,   [OP_YIELD] = true, [OP_CONDITION] = true,    [OP_RETURN] = true,
    [OP_FENCE] = true,    [OP_TYPED] = true, [OP_OBSERVE] = true,      [OP_END] = true,
    [OP_ABORT_IF] = true, [OP_TIE] = true,   [OP_GUARD] = true};

static const Role effect_roles[] = {
    [EffectAllocate] = ROLE_ALLOCATE, [EffectAllocateZeroed] = ROLE_ALLOCATE,
    [EffectFree] = ROLE_FREE,         [EffectMeasure] = ROLE_MEASURE,
    [EffectCopy] = ROLE_COPY,         [EffectFill] = ROLE_FILL,
    [EffectInspect] = ROLE_INSPECT,   [EffectUnwind] = ROLE_UNWIND,
    [EffectNative] = ROLE_NATIVE,     [EffectAccess] = ROLE_ACCESS,
    [EffectRule] = ROLE_ROUTINE,      [EffectMessage] = ROLE_ROUTINE,
    [EffectReply] = ROLE_ROUTINE,     [EffectQuery] = ROLE_INSPECT,
    [EffectTeamwork] = ROLE_INSPECT,  [EffectLock] = ROLE_OPAQUE};

static Role role_of_pure(Ir *ir, Op op) {
  if (!operand_count(op) || !result_count(op))
    return ROLE_INERT;
  if (moves_of(ir, op).count)
    return ROLE_MOVE;
  Value first = operand(op, 0), output = result(op, 0);
  if (is_pointer(output))
    return is_pointer(first) ? ROLE_ADDRESS : ROLE_OPAQUE;
  if (is_integer(output))
    return is_float(first) ? ROLE_INERT : ROLE_INTEGER;
  bool checked = is_integer(first) && is_struct_type(type_of(output)); /* add.with.overflow */
  return checked ? ROLE_INTEGER : ROLE_NO_RULE;
}

/* Another op that gives an integer may give a float's bits. */
static bool is_understood(Op op) {
  return matches_any(op_name(op), LIST(Strings, const char *, "llvm.*", "ad.*", "offload.*",
                                       "nvvm.*", "math.*", "ub.poison", "arith.[!b]*"));
}

Role role_of(Ir *ir, Op op) {
  OpKind kind = kind_of(ir, op);
  if (inert[kind])
    return ROLE_INERT;
  if (roles[kind])
    return kind == OP_SELECT && !is_integer(operand(op, 0)) ? ROLE_NO_RULE : roles[kind];
  if (kind == OP_WARP_SHUFFLE)
    return is_float(result(op, 0)) ? ROLE_SHUFFLE : ROLE_INTEGER;
  if (ir->device && (calls_function(ir, op, "__adlir_unshuffle_float") ||
                     calls_function(ir, op, "__adlir_unshuffle_double")))
    return ROLE_SHUFFLE;
  if (rule_of(ir, op))
    return ROLE_PRIMITIVE;
  const Effect *effect = effect_of(ir, op);
  if (effect)
    return effect_roles[effect->kind];
  bool pure = kind != OP_CALL && kind != OP_INLINE_ASM && !mlirOperationGetNumRegions(op) &&
              bridge_is_effect_free(op) && is_understood(op);
  return pure ? role_of_pure(ir, op) : ROLE_OPAQUE;
}

bool is_atomic_sum(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_ATOMIC_RMW && integer_attr(op, "bin_op") == ATOMIC_FLOAT_ADD &&
         IS_NULL(mlirValueGetFirstUse(result(op, 0)));
}

Route route_of(const Ir *ir, Op custom, Op request) {
  bool ruled = has_attr(custom, kind_of(ir, request) == OP_TANGENT ? "forward" : "reverse");
  if (ruled && request_width(request) == 1 && !has_attr(request, "sparsity"))
    return BY_RULE;
  if (has_attr(custom, "partials") && (ruled || has_attr(custom, "everywhere")))
    return BY_PARTIALS;
  return ruled ? BY_NOTHING : BY_BODY;
}

static void link_values(Ir *ir, Links *links, Values from, Values to) {
  EACH (value, from)
    PUSH(ir->arena, *links, (Link){value, to.items[value_at]});
}

Links links_of(Ir *ir, Op op, Role role) {
  Links links = {0};
  if (role == ROLE_SELECT) {
    link_values(ir, &links, values_from(operands(ir, op), 1), VALUES(result(op, 0), result(op, 0)));
  } else if (role == ROLE_IF) {
    link_values(ir, &links, arm_yields(ir, op, 0), results(ir, op));
    link_values(ir, &links, arm_yields(ir, op, 1), results(ir, op));
  } else if (role == ROLE_LOOP) {
    Loop loop = loop_of(ir, op);
    link_values(ir, &links, loop.initial, loop.carried);
    link_values(ir, &links, loop.next, loop.carried);
    link_values(ir, &links, loop.carried, loop.results);
  } else if (role == ROLE_CALL) {
    Block body = function_body(callee_of(ir, op));
    link_values(ir, &links, operands(ir, op), block_arguments(ir, body));
    link_values(ir, &links, operands(ir, terminator(body)), results(ir, op));
  }
  return links;
}

int64_t constant_length(const Ir *ir, Op op) {
  Attr inline_length = attr_of(op, "len");
  int64_t length = -1;
  if (inline_length.ptr)
    return mlirIntegerAttrGetValueInt(inline_length);
  constant_integer(ir, operand(op, 2), &length);
  return length;
}

Value base_of(const Ir *ir, Value address) {
  for (Op op; (op = definition(address)).ptr && roles[kind_of(ir, op)] == ROLE_ADDRESS;)
    address = operand(op, 0);
  return address;
}

Op build_release(const Builder *b, Op free, Values inputs) {
  const char *letters = effect_of(b->ir, free)->operands, *named = strchr(letters, 'd');
  Values all = VALUES(named ? inputs.items[named - letters]
                            : build_address(b, referenced_symbol(b->ir, free)),
                      inputs.items[0]);
  for (int i = 1; i < 3; i++) {
    Value word =
        i < inputs.count ? build_resize(b, inputs.items[i], b->ir->i64, false) : build_size(b, 0);
    PUSH(b->ir->arena, all, word);
  }
  return build_effect(b, OP_RELEASE, all);
}

Value build_allocated_bytes(const Builder *b, Op allocation, Values inputs) {
  Value bytes = NO_VALUE;
  EACH (input, inputs) {
    if (operand_effect(effect_of(b->ir, allocation), input_at) != 'n')
      continue;
    Value factor = build_resize(b, input, b->ir->i64, false);
    bytes = bytes.ptr ? build_binary(b, OP_MUL, bytes, factor) : factor;
  }
  return bytes;
}

bool is_atomic_take(const Ir *ir, Op op) {
  return kind_of(ir, op) == OP_ATOMIC_RMW && has_attr(op, MARK_CONTENDED) &&
         integer_attr(op, "bin_op") == ATOMIC_EXCHANGE;
}
