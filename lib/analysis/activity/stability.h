/* Which loads the reverse sweep can repeat, as they are or once it has undone the later stores. */
#pragma once

#include "analysis/activity/activity.h"

/* Each stands for the hint of its name. */
typedef enum {
  IS_STABLE = 1,
  IS_UNDOABLE = 2,
  IS_SETTLED = 4,
  IS_UNSEEN = 8,
  IS_HIDDEN = 16,
  /* A store to the caller's memory outside any loop, such as `*result = sum`, might overwrite any
   * input. It is taken back in any case, so that the loads before it count as stable. */
  IS_UNDONE = 32
} Quality;

/* The class of a write that has none. It may change any load of its alias space. */
enum { ANY_WRITER = 63 };

typedef struct {
  Map qualities;       /* An op that reads or writes -> a set of them. */
  Map writers;         /* A write or an undoable load -> its hint of that name. */
  Map passing;         /* The nodes whose objects live within one iteration of a loop. */
  Map stable_matrices; /* An op of ROLE_ROUTINE -> a bit for each matrix. */
} Stability;

Stability find_stability(const Program *p);
bool has_quality(const Stability *s, Op op, Quality quality);
/* Whether a free waits until the reverse sweep has ended. */
bool is_deferred_free(const Program *p, Op op);
