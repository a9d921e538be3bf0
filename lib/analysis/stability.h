/* Which loads the reverse sweep can simply repeat, because nothing overwrites what they read. */
#ifndef ADLIR_ANALYSIS_STABILITY_H
#define ADLIR_ANALYSIS_STABILITY_H

#include "analysis/program.h"

typedef struct {
  Map stable_loads;
  /* The root's last stores, such as `*result = sum`. Any of them might overwrite an input, so the
   * reverse sweep takes them back rather than have every input saved. */
  Map undone_stores;
} Stability;

Stability find_stability(const Program *p);
/* Whether a free waits until the reverse sweep has ended. */
bool is_deferred_free(const Program *p, Op op);

#endif
