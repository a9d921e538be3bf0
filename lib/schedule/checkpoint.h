/* The parts of ad-checkpoint. checkpoint.c chooses the loops, chunks.c restructures one, and the
 * other two make what its steps run repeatable. */
#pragma once

#include "schedule/requests.h"

/* All that the steps of a loop run, in their own function and in those that they call. */
typedef struct {
  Ir *ir;
  Op loop;
  Ops ops;
  Map callers; /* Function -> its calls among `ops`. */
  Map in_team; /* The functions that a team runs. */
} Steps;
Steps steps_of(Ir *ir, Op loop);

typedef struct {
  Op op;
  const char *text; /* Null if there is none. */
} Obstacle;

/* What a step could not do again, to memory and otherwise. */
Obstacle find_state_obstacle(const Steps *s);
Obstacle find_effect_obstacle(const Steps *s);
/* Both add the ops that they have seen to `done`, and leave those that are there. */
void announce_state(const Steps *s, Map *done);
void log_effects(const Steps *s, Map *done);
/* Keeps the request from freeing what the steps may read when they run again. */
void hold_freed_blocks(Ir *ir, Ops functions, const Map *done);
/* Whether the address is in a stack variable that a step makes. */
bool is_step_variable(const Steps *s, Value address);
Op build_touch(const Builder *b, Value address, Value bytes);

/* Makes the loop a loop over ad.steps. Gives the runtime's loop. */
Value run_in_chunks(Ir *ir, Op loop, int64_t first_length);

/* A GPU has no runtime for snapshots, and so a scheme of its own. */
void checkpoint_kernel_loops(Ir *ir);
