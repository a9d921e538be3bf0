/* The code of one request, and room for what is found out about it. The analyses are layered: this,
 * then memory/, activity/ and loops/. analyze_request runs them in that order. */
#pragma once

#include "analysis/memory/shape.h"
#include "analysis/ranges.h"
#include "analysis/roles.h"
#include "ir/calls.h"
#include "ir/control.h"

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
  Ranges ranges; /* Modular. */
  Map cells;     /* Value or global -> Cell. */
  Map marks;     /* Value or Node -> Vertex. */
  Map layouts;   /* A layout attribute's text -> its rows. */
  Map disguised; /* The pointers that may be the bits of a double. */
  Map in_team;   /* The functions that a team of threads may run. */
  Map shared;    /* Node that several of those threads may reach -> a value of `sharing`. */
  Map certain;   /* For the check: see check/certainty.c. */
  bool uses_devices;
  bool tagged;   /* Some node is. */
  bool mirrored; /* A derivative is stored in memory that was there before the request. */
} Program;

/* Null after reporting. */
Program *list_steps(Ir *ir, Op request);
Activity activity_of(const Program *p, int argument);

/* Whether the op is an ad.custom that the request differentiates in this way. */
bool takes_route(const Program *p, Op op, Route route);

/* The root's parameter that the pointer was derived from, or -1. */
int root_parameter_of(const Program *p, Value address);

Value accessed_value(const Ir *ir, Op access);
Value accessed_address(const Ir *ir, Op access);
