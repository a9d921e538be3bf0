/* The plan for running a loop's iterations in lanes, through its inner loops and branches.
 *
 * It is made for linearized code, so only the primal's dependences count: the reverse sweep, and a
 * tape of vectors, follow by transposition. An op of the body either runs once for all lanes, or is
 * serial: it waits until the others are done, and then runs for each lane in turn. So the primal's
 * sums keep their order. */
#pragma once

#include "analysis/loops/footprint.h"
#include "loops/hull.h"
#include "loops/loops.h"

enum { MOST_LANES = 16 };

typedef enum {
  PACE_UNIFORM,  /* One address for all lanes. */
  PACE_PRIVATE,  /* The same, but of scratch memory, which gets a lane axis. */
  PACE_VECTOR,   /* One vector holds all lanes, and maybe those of its neighbours. */
  PACE_PACKED,   /* Each lane has a row, and the rows are gathered once. */
  PACE_GATHERED, /* Each lane has its own access. */
} Pace;

typedef struct Site Site;
struct Site {
  Access access;
  Op top; /* The op of the loop's body that is or holds it. */
  Pace pace;
  bool masked; /* A lane that does not run it may have no valid address. */
  Value base;  /* Null unless the address is base + start + index * stride. */
  Polynomial start, stride;
  int64_t step; /* The stride in elements, where that is a known number; else 0. */
  /* Neighbours are one wide access, which the first load or the last store makes. */
  Site *leader;
  int64_t first, length; /* In elements: its place in that access, and the leader's length. */
  Value whole; /* What the leader has loaded, or is to store; the buffer of packed rows. */
  struct {
    Value start, length, along, across; /* The steps are in bytes. */
  } rows;
};
typedef VEC(Site *) Sites;

/* Sites whose addresses differ by known numbers. They cover these bytes from `site`'s address. */
typedef struct {
  const Site *site;
  int64_t begin, end;
} Band;

/* Two bands that have to be found apart at run time. */
typedef struct {
  const Band *a, *b;
  bool may_coincide; /* Within one lane. */
} Check;

typedef struct {
  Ir *ir;
  Ranges *ranges;
  Op plain;
  Loop loop; /* A copy of it, which stands before it until the plan is dropped. */
  int lanes;
  double registers; /* That a vector of that many lanes takes. */
  bool *sums;       /* For each carried value: each lane may keep its own. */
  Map varying;      /* The values that differ between lanes. */
  Map serial;
  Sites sites;
  Map site_of;  /* Op -> its last Site. */
  Map privates; /* The base of scratch memory -> its allocation, in the loop or before it. */
  VEC(Check) checks;
  Nest nest;
  Scope scope;
} WidePlan;

/* Whether the value can be computed before the plan's loop starts. */
bool is_known_before(const WidePlan *p, Value value);
/* In an iteration, as no inner loop holds it. */
bool runs_once(const WidePlan *p, const Site *site);

bool is_varying(const WidePlan *p, Value value);
/* Some lanes may run what it holds while others do not. */
bool diverges(const WidePlan *p, Op op);
bool is_lane_type(const Ir *ir, Type type);
/* In lanes, a block that lives within an iteration is scratch memory on the tape. */
bool allocates_block(Ir *ir, Op op);
bool frees_block(Ir *ir, Op op);
/* It is made by a serial op, or carried from the iteration before. */
bool is_serial_value(const WidePlan *p, Value value);
/* As far as its own kind and operands go. */
bool can_widen(const WidePlan *p, Op op, bool masked);

/* What is known of a loop's function. */
typedef struct {
  Footprints *footprints;
  bool has_tape;
  Ranges ranges;
  Accesses all;
  Map scratch; /* Loop -> object -> whether it is scratch to that loop. */
} Surroundings;

/* Gives why it cannot be done, or null. */
const char *plan_lanes(WidePlan *p, Surroundings *around);
/* Gives whether the loop has changed, and so needs a new plan. */
bool split_serial_branches(const WidePlan *p);

/* Makes serial the ops whose accesses may meet in another order, and lists the checks for the rest.
 * Gives whether there are more serial ops. */
bool settle_order(WidePlan *p);
Value build_checks(const WidePlan *p, const Builder *b);

bool can_pack(const WidePlan *p, const Site *site);
/* Before the loop, at the start of its body, and in the place of the load. */
void prepare_packing(const WidePlan *p, const Builder *b, Site *site);
void emit_packing(const WidePlan *p, const Builder *b, Site *site, Values iterations);
Value emit_packed_load(const WidePlan *p, const Builder *b, const Site *site, Value index);

/* Rough times of one iteration: in lanes, and of an op as it is, without the loops inside it. */
double wide_cost(const WidePlan *p, bool second_round);
double scalar_cost(Ranges *ranges, int directions, Op op);
/* Whether ad-vectorize will take it. */
bool vectorizes_alone(Ranges *ranges, int directions, Op loop);
double guessed_trips(const Ir *ir, Op loop);

/* Puts the loop in lanes in front of the plain one, which keeps the iterations that are left. */
void emit_lanes(WidePlan *p);
