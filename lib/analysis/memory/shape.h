/* The shapes of memory: which objects a pointer may reach, and what lies at each offset in them.
 *
 * Objects that one pointer may reach share a node; unifying keeps this near linear. Offsets that
 * indexing cannot tell apart fold onto one field: all of a node's by its period, or those of an
 * array inside a struct by its span. Folding only loses precision, since a field then holds every
 * kind that any of its offsets does. */
#pragma once

#include "support/arena.h"

typedef enum {
  HOLDS_F32 = 1,
  HOLDS_F64 = 2,
  HOLDS_POINTER = 4,
  HOLDS_INTEGER = 8,
  HOLDS_OTHER_FLOAT = 16, /* half, __float128: no derivative can be kept in one. */
  HOLDS_F80 = 32,
  HOLDS_F16 = 64, /* On a GPU, these two are not among the others. */
  HOLDS_BF16 = 128,
  HOLDS_NARROW = HOLDS_F16 | HOLDS_BF16,
  HOLDS_FLOAT = HOLDS_F32 | HOLDS_F64 | HOLDS_F80 | HOLDS_OTHER_FLOAT | HOLDS_NARROW,
  HOLDS_ANY = 255
} Holds;

typedef enum {
  NODE_SHADOWABLE = 1 << 0, /* Some object of it has, or can be given, a shadow. */
  NODE_FOREIGN = 1 << 1,    /* Some object of it may have none. */
  NODE_DUPLICATED = 1 << 2, /* The caller passed it with a shadow. */
  NODE_ALIASED = 1 << 3,    /* It may overlap any other node with this flag. */
  NODE_FROM_GLOBAL =
      1 << 4, /* It was there before the request, and has no shadow but the mirror. */
  NODE_OPEN_GLOBAL = 1 << 5, /* A writable global whose address the program may have kept. */
  NODE_ESCAPED = 1 << 6,     /* Passed to code that has no body. */
  NODE_PINNED = 1 << 7,      /* Must come from the heap that the program asked for. */
  NODE_TRANSIENT = 1 << 8,   /* On the stack of a call, so gone before the reverse sweep. */
  NODE_GLOBAL = 1 << 9,
  NODE_LEADS_TO_EXISTING = 1 << 14, /* As a global does. */
  NODE_MEASURED = 1 << 15,          /* The program may use all the room that malloc has given it. */
  NODE_ON_STACK = 1 << 11,
  NODE_KEPT = 1 << 13,    /* A rule of the user's gets its address in the reverse sweep. */
  NODE_TAGGED = 1 << 12,  /* Its adjoints carry their types at run time. */
  NODE_SMEARED = 1 << 10, /* Different members of a struct have folded together. */
} NodeFlag;
/* Any of these says that code outside the request may reach some object of the node. */
enum {
  NODE_VISIBLE =
      NODE_FOREIGN | NODE_DUPLICATED | NODE_ALIASED | NODE_FROM_GLOBAL | NODE_ESCAPED | NODE_GLOBAL
};

typedef struct Node Node;
/* A place in a node. The null node stands for a pointer to nothing. */
typedef struct {
  Node *node;
  int64_t offset;
} Cell;

typedef struct {
  int64_t offset;
  unsigned kinds;
  int64_t record; /* The size of the largest struct known to start here. */
  Cell pointee;
  bool declared; /* By the debug type of a request's parameter. */
} Field;
typedef VEC(Field) Fields;

typedef struct {
  int64_t begin, length, step;
  bool loose; /* It is no array, but members of one type that a pointer may stand for. */
} Span;

struct Node {
  Cell merged_into;
  int64_t period, largest_record;
  Fields fields; /* By offset. */
  VEC(Span) spans;
  unsigned flags;
};

enum { UNKNOWN_LENGTH = -1 };
#define ENDLESS_SPAN (INT64_C(1) << 40)

typedef struct {
  Cell a, b;
  int64_t length;
} CellPair;

typedef struct {
  Arena *arena;
  VEC(Node *) nodes;
  VEC(CellPair) pending, copies, joins;
  VEC(CellPair) strides, tables, shifts; /* Only `a` and `length` count. */
  bool changed, unifying;
} Shapes;

Cell new_cell(Shapes *shapes);
Cell resolve(Cell cell);
Cell shifted(Cell cell, int64_t bytes);
void unify(Shapes *shapes, Cell a, Cell b);
void add_kinds(Shapes *shapes, Cell cell, unsigned kinds);
void declare_kinds(Shapes *shapes, Cell cell, unsigned kinds);
void add_flags(Shapes *shapes, Cell cell, unsigned flags);
void add_record(Shapes *shapes, Cell cell, int64_t size);
/* An array inside a struct. Length 0 is a flexible array member. */
void add_span(Shapes *shapes, Cell cell, int64_t length, int64_t step);
/* Where the pointer stored at `cell` points. */
Cell pointee(Shapes *shapes, Cell cell);

/* These two take effect in settle_shapes, once the arrays inside structs are known. */
void add_stride(Shapes *shapes, Cell cell, int64_t stride);
/* A pointer is moved by a known number of bytes. */
void add_shift(Shapes *shapes, Cell cell, int64_t bytes);
/* Bytes move between the two places, so both have the same layout. */
void add_copy(Shapes *shapes, Cell a, Cell b, int64_t length);
void settle_shapes(Shapes *shapes);

const Field *find_field(Cell cell);
/* The kinds that may start `at` bytes into a window that starts at `cell`. */
unsigned kinds_at(Cell cell, int64_t at);
int64_t gcd(int64_t a, int64_t b);
int64_t kind_size(unsigned kind);
/* The distance at which offsets around `cell` fold; 0 if they do not. */
int64_t fold_step(Cell cell);
/* That of a flexible array member, or null. */
const Span *endless_span(const Node *node);
/* The bytes from `cell` to the end of its span, or outside one to the next field. */
int64_t run_length(Cell cell);
bool is_in_span(Cell cell);
unsigned node_kinds(const Node *node);
bool may_hold_floats(const Node *node);
bool has_flag(Cell cell, unsigned flags);
/* How far past `cell` anything is known, in a node without a period. */
int64_t known_extent(Cell cell);

/* Offsets into a node, modulo its period. */
typedef struct {
  int64_t begin, length;
} Offsets;
/* The bytes that an access may touch. Unless it names a member, it may index any of the arrays. */
Offsets offsets_of(Cell cell, int64_t length, bool is_member);
bool offsets_meet(const Node *node, Offsets a, Offsets b);
