#pragma once

#include "ir/build.h"

/* A version of a function that calls linearized ones, which takes each of the `repeated` arguments
 * `width` times in a row, and likewise gives the results that depend on the lane. An op marked
 * ad.lanes is repeated for each lane though its operands are the same in all. */
Op widen_function(Ir *ir, Op function, int width, Values repeated);
/* A launch of a tangent kernel, given each operand's lanes. */
Op widen_launch(const Builder *b, Op op, const Values *lanes, int width);
