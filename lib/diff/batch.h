#ifndef ADLIR_DIFF_BATCH_H
#define ADLIR_DIFF_BATCH_H

#include "ir/ir.h"

/* On an op that has to be repeated for each lane though its operands are the same in all. */
#define MARK_LANES "ad.lanes"

/* A version of a function that calls linearized ones, which takes each of the `repeated` arguments
 * `width` times in a row, and likewise gives the results that depend on the lane. */
Op widen_function(Ir *ir, Op function, int width, Values repeated);

#endif
