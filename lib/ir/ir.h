/* The context of one pass, and short accessors over MLIR's C API. */
#pragma once

#include "bridge/bridge.h"
#include "marks.h"
#include "support/map.h"

#include <mlir-c/BuiltinAttributes.h>
#include <mlir-c/BuiltinTypes.h>

typedef MlirAttribute Attr;
typedef MlirBlock Block;
typedef MlirLocation Location;
typedef MlirOperation Op;
typedef MlirType Type;
typedef MlirValue Value;
typedef VEC(Op) Ops;
typedef VEC(Type) Types;
typedef VEC(Value) Values;

#define IS_NULL(handle) (!(handle).ptr)
#define SAME(a, b) ((a).ptr == (b).ptr)
#define LIST(list, item, ...)                                                                      \
  ((list){(item[]){__VA_ARGS__}, (int)(sizeof((item[]){__VA_ARGS__}) / sizeof(item)), 0})
#define VALUES(...) LIST(Values, Value, __VA_ARGS__)
#define TYPES(...) LIST(Types, Type, __VA_ARGS__)
#define NO_VALUES ((Values){0})
#define NO_TYPES ((Types){0})
#define NO_VALUE ((Value){0})

typedef enum {
  OP_OTHER,
#define KIND(kind, name) OP_##kind,
#include "ir/kinds.def"
#undef KIND
  OP_KIND_COUNT
} OpKind;

typedef struct {
  Arena *arena;
  MlirContext context;
  Op module;
  MlirSymbolTable symbols;
  MlirExternalPass pass; /* That is running, if one is. */
  bool device;           /* The module is code for kernels. */
  bool gpu;              /* And not for the CPU. */
  bool inner;            /* The derivatives being made will be differentiated again. */
  bool failed;           /* An error has been reported. */
  Type i1, i8, i32, i64, f32, f64, f80, pointer;
  Map kinds;          /* Op name -> its entry in the table of names. */
  Map rules, effects; /* Interned spelling -> row. */
  Map layouts;        /* Type -> its size and alignment. */
  BridgeLayouts *target;
  Map reported; /* Interned place and text of each error so far. */
} Ir;

Ir ir_open(Arena *arena, Op module);
void ir_close(Ir *ir);
/* Runs a list of registered passes, unless this one has failed. */
void run_passes(Ir *ir, const char *passes);
/* The same on one of its functions, or on a gpu.module. */
void run_passes_on(Ir *ir, Op op, const char *passes);
/* After the module's symbols have changed behind its table. */
void reread_symbols(Ir *ir);

MlirStringRef text_ref(const char *text);
/* Equal strings give equal pointers, which live as long as the MLIR context. */
const char *intern(const Ir *ir, MlirStringRef text);

OpKind kind_of(const Ir *ir, Op op);
const char *kind_name(OpKind kind);
const char *op_name(Op op);
/* The op that defines `value` if it is of this kind, else null. */
Op defined_by(const Ir *ir, Value value, OpKind kind);
/* Null for a block argument. */
Op definition(Value value);
Block defining_block(Value value);

static inline Value operand(Op op, int at) { return mlirOperationGetOperand(op, at); }
static inline Value result(Op op, int at) { return mlirOperationGetResult(op, at); }
static inline Type type_of(Value value) { return mlirValueGetType(value); }
static inline Location location_of(Op op) { return mlirOperationGetLocation(op); }
static inline Op parent_op(Op op) { return mlirOperationGetParentOperation(op); }
static inline Op terminator(Block block) { return mlirBlockGetTerminator(block); }
int operand_count(Op op);
int result_count(Op op);
Values operands(const Ir *ir, Op op);
Values results(const Ir *ir, Op op);
Values block_arguments(const Ir *ir, Block block);
Types types_of(const Ir *ir, Values values);
Values values_from(Values values, int first);
/* The first block of a region; null if it has none, or there is no such region. */
Block region_block(Op op, int region);

/* Visits a block's ops. The current one may be erased or moved. */
#define EACH_OP(op, block)                                                                         \
  for (Op op = mlirBlockGetFirstOperation(block), op##_next;                                       \
       op.ptr && (op##_next = mlirOperationGetNextInBlock(op), true); op = op##_next)
#define EACH_BLOCK(block, region)                                                                  \
  for (Block block = mlirRegionGetFirstBlock(region); block.ptr;                                   \
       block = mlirBlockGetNextInRegion(block))
#define EACH_INNER_BLOCK(block, op)                                                                \
  for (int block##_of = 0; block##_of < mlirOperationGetNumRegions(op); block##_of++)              \
    EACH_BLOCK (block, mlirOperationGetRegion(op, block##_of))
#define EACH_USE(use, value)                                                                       \
  for (MlirOpOperand use = mlirValueGetFirstUse(value); use.ptr; use = mlirOpOperandGetNextUse(use))
Ops block_ops(const Ir *ir, Block block);
/* Each is a program of its own, on which a pass runs apart. */
Ops inner_modules(const Ir *ir);
/* Everything inside `root` but not inside an inner module, each op before those that it holds. */
Ops nested_ops(const Ir *ir, Op root);
void collect_ops(const Ir *ir, Op root, bool (*is_leaf)(const Ir *, Op), Ops *ops);
Ops nested_ops_of_kind(const Ir *ir, Op root, OpKind kind);

/* Erases `op` after giving its results' uses to `values`. */
void replace_op(Op op, Values values);
/* Erases the unused ops inside `root` that have no effect. */
void erase_dead_ops(const Ir *ir, Op root);

Attr attr_of(Op op, const char *name);
bool has_attr(Op op, const char *name);
void set_attr(Op op, const char *name, Attr value);
void set_mark(Op op, const char *name);
/* Removes an attribute, and gives whether it was there. */
bool take_mark(Op op, const char *name);
/* Neither volatile nor atomic. */
bool is_plain(Op access);
/* Whether a dense array of i32 has this number; false if there is none. */
bool lists_number(Op op, const char *name, int number);
/* A string or symbol attribute's text; null if there is none. */
const char *text_of(const Ir *ir, Attr attr);
const char *text_attr(const Ir *ir, Op op, const char *name);
int64_t integer_attr(Op op, const char *name);
Attr string_attr(const Ir *ir, const char *text);
Attr symbol_attr(const Ir *ir, const char *name);
Attr parse_attr(const Ir *ir, const char *text);

/* Collects what an MLIR print function hands to print_piece. */
typedef struct {
  Arena *arena;
  Bytes text;
} Printer;
void print_piece(MlirStringRef piece, void *printer);
const char *printed_text(const Printer *printer);
const char *print_attr(const Ir *ir, Attr attr);

/* A number, null, poison or a global's address. */
bool is_constant(const Ir *ir, Value value);
/* Of an integer wider than 64 bits, this gives the lowest 64. */
bool constant_integer(const Ir *ir, Value value, int64_t *number);
bool constant_float(const Ir *ir, Value value, double *number);
