/* Which loads the reverse sweep can simply repeat, because nothing overwrites what they read. */
#pragma once

#include "analysis/activity/activity.h"

typedef struct {
  Map stable_loads;    /* And the ops that say what a library reads. */
  Map stable_matrices; /* An op of ROLE_ROUTINE -> a bit for each matrix. */
  /* A store to the caller's memory, such as `*result = sum`, might overwrite any input. Where it
   * runs less often than the loads, the reverse sweep takes it back rather than have them saved. */
  Map undone_stores;
} Stability;

Stability find_stability(const Program *p);
/* Whether a free waits until the reverse sweep has ended. */
bool is_deferred_free(const Program *p, Op op);
