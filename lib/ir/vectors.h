/* Vectors of numbers, and wide derivatives, through one set of functions. */
#pragma once

#include "ir/build.h"

Type wide_type(Type scalar, int lanes);
/* Of a vector, or else the type itself. */
Type scalar_type(Type type);
/* A float, or a vector of them. */
bool holds_floats(Value value);

Value build_zero(const Builder *b, Type type);
Value build_vector(const Builder *b, Values lanes);
Value build_lane(const Builder *b, Value vector, int lane);
Values build_lanes(const Builder *b, Value vector);
Value build_splat(const Builder *b, Value scalar, int lanes);
/* Lane i of the result is lane `first` + i * `step`. */
Value build_slice(const Builder *b, Value vector, int first, int step, int lanes);
/* Its transpose, for a step above 0. The other lanes are zero. */
Value build_spread(const Builder *b, Value vector, int first, int step, int lanes);
/* The mask numbers the lanes of the two vectors joined. */
Value build_shuffle(const Builder *b, Value low, Value high, Ints mask);
/* Of floats, in any order. */
Value build_sum_of_lanes(const Builder *b, Value vector);
/* Whether a vector of conditions has one that holds. */
Value build_any(const Builder *b, Value mask);
