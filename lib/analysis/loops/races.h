/* Which threads of a kernel or a team may add to the same adjoint, because they load the same
 * value. */
#pragma once

#include "analysis/activity/activity.h"

/* Maps the address of each load of which something is known to a value of ad.load's `sharing`. On
 * the host that is every address that the threads of a team may share. */
Map find_sharing(const Program *p);

/* Of the loads, or the stores, of an object in which each thread has bytes of its own. */
typedef struct {
  int number;
  const char *sharing;
} Owner;

/* Takes an owner's number, and whether the launch is as its proof assumes. Lowering removes it. */
#define OWNER_FUNCTION "__adlir_owner"

/* Maps a kernel's accesses to their Owner. Given a builder at the start of the root's version, and
 * the values of its parameters, it calls OWNER_FUNCTION for each. */
Map find_owned_accesses(const Program *p, const Builder *b, const Map *values);
/* The same after linearizing, for all the loads of one shadow that overlaps no other. */
void own_linear_loads(Ir *ir, Op pullback, Ops loads);
/* The first such call for a linear access in its function, or null. */
Op find_owner(const Ir *ir, Op access);
/* For a loop whose body is to become a function. */
void repeat_owners(Ir *ir, Op loop);
