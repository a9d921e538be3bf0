/* Where pointers point, and which floats and pointers lie there. */
#pragma once

#include "analysis/library.h"

void find_shapes(Program *p);

typedef VEC(Node *) Nodes;
/* The cell's node, and those that pointers lead to from there. */
Nodes reachable_nodes(const Program *p, Cell cell);

/* Where a pointer points; for an aggregate or an integer, its own bytes. */
Cell cell_of(const Program *p, Value value);
Cell global_cell(const Program *p, Op global);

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

/* The layout of a copy or a fill, as adlir/runtime.h spells it. */
typedef struct {
  const char *text;
  unsigned kinds;
  bool ambiguous, incomplete;
} Pattern;
Pattern pattern_at(const Program *p, Cell cell, int64_t length);

/* A copy is known to start or end inside a double, of an object that has no other floats or
 * pointers. */
bool cuts_doubles(const Program *p, Cell cell, int64_t length);

/* What the pointer was derived from, where that alone says whether it has a shadow. */
typedef enum { ORIGIN_UNKNOWN, ORIGIN_SHADOWED, ORIGIN_CONSTANT } Origin;
Origin origin_of(const Program *p, Value address);
/* No object is known to be behind the pointer, so a program that follows it has hidden one. */
bool has_no_origin(const Program *p, Value address);
/* False where its bytes are known to be something else, as in a message of integers. */
bool may_be_floats(const Program *p, Matrix matrix);
unsigned scalar_kind(const Ir *ir, Type type);
bool accesses_as_integer(Op access);
bool is_declared_integer(const Program *p, Op access);

/* A pointer that may be a double's bits. Finding them must run again while it gives true. */
bool may_be_double(const Program *p, Value pointer);
bool find_disguised(Program *p);

/* Sets `in_team` and `shared`. */
void find_teams(Program *p);
bool runs_in_team(const Program *p, Op function);
bool is_shared_node(const Program *p, const Node *node);

void seed_type(Program *p, Cell cell, Type type);
/* Follows only the pointers that the code does, so it must run again while it gives true. */
bool seed_debug_types(Program *p, bool variables);
