/* A PTX module, decoded for execution. */
#ifndef PTX_MODULE_H
#define PTX_MODULE_H

#include "memory.h"

enum { WARP_SIZE = 32, COMPUTE_CAPABILITY = 90 };
/* In bytes: of a block, unless its kernel asks for more; and of a thread. */
enum { SHARED_LIMIT = 48 << 10, SHARED_LIMIT_ON_REQUEST = 227 << 10, LOCAL_LIMIT = 512 << 10 };

typedef struct Thread Thread;
typedef struct Function Function;
typedef struct Opcode Opcode;

/* The kind is the first letter of the type's name: b, u, s, f or p. A bfloat16 is an f. */
typedef struct {
  char kind;
  int bits;
  bool is_brain_float;
  bool is_pair; /* A word holds two. */
} Type;

typedef enum {
#define MODIFIER(name, text) MODIFIER_##name,
#include "modifiers.def"
  MODIFIER_COUNT
} Modifier;
#define HAS(instruction, name) ((instruction)->modifiers[MODIFIER_##name])

typedef struct {
  const char *name;
  Space space;
  uint64_t size, alignment;
  uint64_t address; /* Zero for a variable that lives in a frame. */
  int slot;         /* Its place among its function's variables, if it does. */
  bool dynamic;     /* Shared memory whose size the launch gives. */
} Variable;
typedef VEC(Variable *) Variables;

typedef struct Label {
  const char *name;
  int position, line; /* The position is negative until the label is defined. */
  VEC(struct Label *) targets;
} Label;

typedef enum {
  OPERAND_REGISTER,
  OPERAND_IMMEDIATE,
  OPERAND_SPECIAL,
  OPERAND_FRAME_VARIABLE,
  OPERAND_SINK,
  OPERAND_ADDRESS,
  OPERAND_VECTOR,
  OPERAND_PAIR,
  OPERAND_LIST,
  OPERAND_LABEL
} OperandKind;

typedef struct Operand Operand;
typedef VEC(Operand) Operands;
struct Operand {
  OperandKind kind;
  int index;      /* Of a register, a special register or a frame's variable. */
  int bits;       /* Of a register, or of a floating-point literal. */
  bool negated;   /* A predicate written with `!`. */
  uint64_t value; /* An immediate, or the offset of an address. */
  Label *label;
  Operands parts;
};

typedef struct {
  const Opcode *opcode;
  const char *spelling;
  int line;
  Type type, source_type; /* They differ only where two are written. */
  Space space;
  bool modifiers[MODIFIER_COUNT];
  const Operand *guard;
  Operands operands;
} Instruction;

/* A function that the driver supplies. */
typedef struct {
  const char *name;
  int parameter_count;
  uint64_t (*call)(Thread *thread, const uint64_t *arguments);
} Builtin;

struct Function {
  const char *name;
  uint64_t address;
  int line;
  bool is_kernel, is_defined;
  const Builtin *builtin;
  Variables variables; /* The results, the parameters, then what the body declares. */
  int result_count, parameter_count, register_count;
  uint64_t frame_bytes;
  VEC(Instruction) code;
  uint64_t thread_limit;      /* From .maxntid, or zero. */
  uint64_t required_shape[3]; /* From .reqntid, or zeros. */
  VEC(Function *) mentioned;
  Variables shared; /* What it names; for a kernel, also what its callees name. */
  uint64_t shared_bytes, dynamic_shared_limit;
  unsigned real_registers; /* 0 until they are counted. */
};

typedef struct {
  Arena arena;
  Memory *memory;
  VEC(Function *) functions;
  Variables variables;
  Regions shared_addresses;
  uint64_t dynamic_shared_address;
  const char *text, *error;
  unsigned register_limit; /* From the options of the JIT, or 0. */
} Module;

/* Sets `error` if the text is refused. The module has to be unloaded either way. */
Module *load_module(Memory *memory, const char *text);
void unload_module(Module *module);
Function *find_function(const Module *module, const char *name);
Regions *regions_of_variable(const Module *module, const Variable *variable);

#endif
