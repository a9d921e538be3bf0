/* The state of a running block, and what the files that execute instructions share. */
#ifndef PTX_MACHINE_H
#define PTX_MACHINE_H

#include "launch.h"

#include <setjmp.h>

typedef struct {
  const Function *function;
  const Instruction *call;
  int next, first_region;
  uint64_t first_address;
  uint64_t *registers;
  bool recurs;
} Frame;

typedef enum { RUNNING, AT_BARRIER, AT_WARP_OPERATION, CONVERGING, EXITED } ThreadState;

typedef struct Block Block;
struct Thread {
  Block *block;
  unsigned index;
  ThreadState state;
  const Instruction *instruction;
  VEC(Frame) frames;
  Regions locals;
  uint64_t stack_bytes, recursion_bytes;
  bool rewrites;  /* Its store leaves the bytes as they are. */
  unsigned fence; /* The number of its last. */
  bool carry;
  uint64_t met[WARP_SIZE]; /* Each lane's accesses before this time are visible to the thread. */
};

struct Block {
  Launch *launch;
  Arena arena;
  uint64_t index;
  Thread *threads;
  unsigned thread_count;
  Regions shared;
  uint64_t time, barrier_time; /* Time advances whenever threads synchronise. */
  jmp_buf escape;
};

/* The operands after the destination. `a`, `b` and `c` are extended as the source type says. */
typedef struct {
  Thread *thread;
  const Instruction *instruction;
  int bits;
  bool is_signed;
  uint64_t a, b, c, raw[4];
} Inputs;

/* A row has one of the three functions. Its operands are a letter each: d a destination, v a value,
 * D and V either of these or a vector of them, p a destination with an optional predicate, a an
 * address, l a label, L a list of parameters. Those after ? are optional. */
struct Opcode {
  const char *name, *types, *operands, *suffixes;
  uint64_t (*compute)(const Inputs *in);
  double (*compute_real)(double x);
  void (*execute)(Thread *thread, const Instruction *instruction);
};
extern const Opcode integer_opcodes[], floating_opcodes[], move_opcodes[], access_opcodes[],
    control_opcodes[], warp_opcodes[], barrier_opcodes[];

static inline uint64_t low_bits(uint64_t value, int bits) {
  return bits >= 64 ? value : value & ((1ULL << bits) - 1);
}

static inline uint64_t extend(uint64_t value, Type type) {
  uint64_t sign = type.kind == 's' ? 1ULL << (type.bits - 1) : 0;
  return (low_bits(value, type.bits) ^ sign) - sign;
}

/* thread.c */
_Noreturn void fault(Thread *thread, Fault kind, const char *pattern, ...)
    __attribute__((format(printf, 3, 4)));
unsigned coordinate(uint64_t index, const unsigned shape[3], int axis);
const char *describe_thread(const Launch *launch, uint64_t block, unsigned thread);
Region *frame_variable(const Thread *thread, const Frame *frame, int slot);
uint64_t value_of(const Thread *thread, const Operand *operand);
uint64_t operand_value(const Thread *thread, int position);
void assign(Thread *thread, const Operand *operand, uint64_t value);
void assign_pair(Thread *thread, const Operand *operand, uint64_t value, bool predicate);
void step(Thread *thread);

/* special.c */
int find_special_register(const char *name);
uint64_t special_register(const Thread *thread, int index);

/* floating.c */
double real_of_bits(uint64_t value, int bits);
uint64_t bits_of_real(double value, int bits);
double real_of_type(uint64_t value, Type type);
uint64_t bits_of_type(double value, Type type);
uint64_t flush_subnormal(uint64_t value, int bits);
double real_input(const Instruction *instruction, uint64_t value);
uint64_t real_result(const Instruction *instruction, double value);
uint64_t apply_real_function(const Inputs *in);
int rounding_mode(const Instruction *instruction);

/* addresses.c and races.c */
typedef enum { READ, WRITE, ATOMIC_READ, ATOMIC_WRITE, ACCESS_KINDS } AccessKind;
Region *resolve(Thread *thread, Space space, uint64_t *address, unsigned size, AccessKind kind);
void record_access(Thread *thread, Region *region, uint64_t offset, unsigned size, AccessKind kind);
/* What an atomic instruction makes of the integer `old`. */
uint64_t combine(const Instruction *instruction, uint64_t old, uint64_t b, uint64_t c);
void pass_fence(Thread *thread);
void forget_accesses(Regions *regions);
const char *access_name(AccessKind kind);
uint64_t load_generic(Thread *thread, uint64_t address, unsigned size);

/* control.c */
void enter_function(Thread *thread, const Function *function);
void leave_function(Thread *thread);

/* warps.c and barriers.c. Each gives whether it released any thread. */
bool release_warps(Block *block);
bool release_barrier(Block *block);

/* builtins.c and print.c */
const Builtin *find_builtin(const char *name);
const char *load_string(Thread *thread, uint64_t address);
uint64_t print_formatted(Thread *thread, const uint64_t *arguments);

#endif
