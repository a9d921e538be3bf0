/* Everything that is known about the code of one request. */
#ifndef ADLIR_ANALYSIS_PROGRAM_H
#define ADLIR_ANALYSIS_PROGRAM_H

#include "analysis/memory/shape.h"
#include "analysis/roles.h"

typedef struct {
  Op op, function;
  Role role;
} Step;

typedef enum { ACTIVITY_CONST, ACTIVITY_DUP, ACTIVITY_OUT } Activity;

typedef struct {
  Ir *ir;
  Op request, root;
  bool reverse, split; /* In split mode, the caller may do anything between the sweeps. */
  Ops functions;       /* The root first. */
  VEC(Step) steps;     /* In program order, without the ops that only run on the way to an abort. */
  Ops globals;
  Shapes shapes;
  Map cells;     /* Value or global -> Cell. */
  Map marks;     /* Value or Node -> Vertex. */
  Map layouts;   /* A layout attribute's text -> its rows. */
  Map in_team;   /* The functions that a team of threads may run. */
  Map shared;    /* Node that several of those threads may reach -> a value of ad.sharing. */
  bool tagged;   /* Some node is. */
  bool mirrored; /* A derivative is stored in memory that a global pointed to beforehand. */
} Program;

/* Null, after reporting, if the request's code is not in the raised form. */
Program *analyze_request(Ir *ir, Op request);
Activity activity_of(const Program *p, int argument);

/* Whether the op is an ad.custom that the request differentiates in this way. */
bool takes_route(const Program *p, Op op, Route route);
/* Whether a derivative may reach such an op. */
bool is_varied_call(const Program *p, Op op);

typedef VEC(Node *) Nodes;
/* The cell's node, and those that pointers lead to from there. */
Nodes reachable_nodes(const Program *p, Cell cell);

/* Where a pointer points; for an aggregate or an integer, its own bytes. */
Cell cell_of(const Program *p, Value value);
Cell global_cell(const Program *p, Op global);

/* It may depend on the inputs. */
bool is_varied(const Program *p, Value value);
bool holds_varied(const Program *p, Cell cell);
/* The same for the bytes from `cell` on, as far as they can be told from the node's others. */
bool reads_varied(const Program *p, Cell cell, int64_t length);
/* What made a value or a node vary, and so on back to an input. Each is a Value's or Node's key. */
typedef VEC(const void *) Causes;
Causes causes_of(const Program *p, const void *key);
bool may_hold_floats(const Node *node);
/* A copy in code without a derivative. One that moves pointers has to move their shadows. */
bool is_muted_copy(const Program *p, Op op);
/* It holds such values, or pointers that lead to them. */
bool has_shadow(const Program *p, Cell cell);
/* A double that is an unchanged copy of bytes where a float or a pointer may lie: perhaps a union
 * in transit. */
bool may_hide_floats(const Program *p, Value value);
bool carries_shadow(const Program *p, Value value);

#define MANGLED_MESSAGE                                                                            \
  "derivative is lost in integer arithmetic on the bits of a float or of a pointer to one "        \
  "[ad-bit-manipulation]"
/* An integer computed from the bits of a varied float or of a pointer that has a shadow. */
bool is_mangled(const Program *p, Value value);
/* An integer from which a float or a pointer may be computed. */
bool becomes_float(const Program *p, Value value);
/* The operands whose floats or pointers an integer op or a move takes apart. */
Values mangled_operands(const Program *p, Op op);
/* The op computes, from mangled bits, something that may be used as a float or a pointer. */
bool forges_result(const Program *p, Op op);
/* A load of a piece of such a thing, or a store of mangled bits over one. */
bool reads_fragment(const Program *p, Op load);
bool writes_fragment(const Program *p, Op store);

/* A float or a pointer inside a value or a window of memory. */
typedef struct {
  int64_t offset;
  unsigned kind;
  bool mixed; /* A double and a pointer may both lie here. */
} Part;

typedef struct {
  VEC(Part) parts;
  bool partial;   /* A float or a pointer straddles an edge of the window. */
  bool ambiguous; /* Parts overlap in a way that cannot be told apart at run time. */
} Window;

Window window_at(const Program *p, Cell cell, int64_t length);
Window value_window(const Program *p, Value value);
/* What a load or a store touches. */
Window access_window(const Program *p, Op access);
unsigned window_kinds(Window window);
/* Whether the pointer `part` of `value` may lead to a shadow. */
bool part_has_shadow(const Program *p, Value value, Part part);

/* The layout of a copy or a fill, as adlir/runtime.h spells it. */
typedef struct {
  const char *text;
  unsigned kinds;
  bool ambiguous, incomplete;
} Pattern;
Pattern pattern_at(const Program *p, Cell cell, int64_t length);

/* What the pointer was derived from, where that alone says whether it has a shadow. */
typedef enum { ORIGIN_UNKNOWN, ORIGIN_SHADOWED, ORIGIN_CONSTANT } Origin;
Origin origin_of(const Program *p, Value address);
/* No object is known to be behind the pointer, so a program that follows it has hidden one. */
bool has_no_origin(const Program *p, Value address);
/* The root's parameter that the pointer was derived from, or -1. */
int root_parameter_of(const Program *p, Value address);

/* For this folder's own use. */
void find_shapes(Program *p);
void seed_type(Program *p, Cell cell, Type type);
/* Follows only the pointers that the code does, so it must run again while it gives true. */
bool seed_debug_types(Program *p, bool variables);
void find_activity(Program *p);
unsigned scalar_kind(const Ir *ir, Type type);
bool is_declared_integer(const Program *p, Op access);
Value accessed_value(const Ir *ir, Op access);
Value accessed_address(const Ir *ir, Op access);

#endif
