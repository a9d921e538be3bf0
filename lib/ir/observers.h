/* How debug info passes through the pipeline.
 *
 * LLVM's own debug info waits in a table, since MLIR's importer mishandles it. An op's location
 * holds the number of the instruction that it came from, and says whether it is in a reverse sweep.
 * An ad.observe op says what a variable holds from there on. lib/debug puts the three together. */
#pragma once

#include "ir/build.h"

/* What the module's ad.debug holds. */

typedef enum {
  DEBUG_NONE,
  DEBUG_LINES,
  DEBUG_ARRAYS, /* And parameters. */
  DEBUG_VALUES, /* Every variable, where it is assigned. */
  DEBUG_STEPS   /* Each line is a stop, and a reverse sweep brings the variables back. */
} DebugLevel;

typedef enum {
  SEE_VALUE,   /* The variable's bytes at `offset`. With no input, its value is lost. */
  SEE_ADDRESS, /* Where the variable lives. */
  SEE_LINE,    /* A line starts here. */
  SEE_TAPE, /* The address and the length of an array, whose stride is `offset`. With an `order`, it
               holds the addresses of rows. */
  SEE_STEP  /* A derivative, a partial by operand `offset`, and an operation's operands. */
} ObserverKind;

enum { NO_VARIABLE = -1, EVERY_LANE = -1 };

typedef struct {
  ObserverKind kind;
  const char *name;
  int64_t variable;
  int64_t order; /* One bit for each level of requests that has differentiated it. */
  int64_t offset, lane;
  Type element;
  bool backward;
} Observer;

Observer new_observer(ObserverKind kind, const char *name);
Op build_observer(const Builder *b, Observer observer, Values inputs);
Observer observer_of(const Ir *ir, Op op);
/* It gives the address of an array, or the length of one whose length varies. */
bool locates_array(Observer observer);
bool is_backward_observer(const Ir *ir, Op op);
/* Says which of `width` lanes a copy of an op is for, if it is an observer. */
void set_observed_lane(const Ir *ir, Op op, int lane, int width);
/* How many of these there would be without debug info. */
int count_unobserved(const Ir *ir, Ops ops);
/* Whether it only goes into choices. LLVM computes such values ahead of the test that guards them.
 */
bool may_be_discarded(const Ir *ir, Value value);
DebugLevel debug_level(const Ir *ir);

typedef struct {
  LLVMMetadataRef node, inlined_at;
  bool in_memory;
} SourceVariable;

typedef struct {
  DebugLevel level;
  VEC(LLVMMetadataRef) locations;
  VEC(SourceVariable) variables;
  Map names;     /* Numbered location -> the name of the variable that its instruction gives. */
  Map observers; /* Numbered location -> the Observer that its call stands for. */
} Origins;

typedef struct {
  int origin;           /* An index into Origins' locations, or -1. */
  int reversals;        /* How many transposes the op has come from. */
  const char *variable; /* That the original instruction gave a value to, or "". */
} Lineage;

Location with_origin(const Ir *ir, Location position, int origin, const char *variable);
Location reversed_location(const Ir *ir, Location location);
Lineage lineage_of(Location location);
bool has_lineage(Location location);
/* The op's location without its debug scopes, which belong to the function that it stands in. */
Location unscoped_location(Op op);

/* `name`, with a number after it if `taken` has it already. */
const char *unique_name(const Ir *ir, Map *taken, const char *name);
