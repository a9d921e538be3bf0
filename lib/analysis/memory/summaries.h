/* Which of a function's parameters each of its values may come from, with each call taken from a
 * summary of its callee. Specialisation tells calls apart by it, so an error here costs only
 * precision. For that reason it may be coarse: a pointer stands for all the memory behind it. */
#pragma once

#include "ir/ir.h"

/* A set of bits: these two, and above them one for each parameter. */
typedef uint64_t Sources;
enum { FROM_INPUTS = 1, FROM_GLOBALS = 2 };

typedef struct {
  Ir *ir;
  Map known; /* Function -> its summary. */
} Summaries;

/* What the caller knows of a call: the sources of each argument, and last of the results. */
typedef VEC(Sources) Context;

/* Gives a map from the function's values to their sources. */
Map trace_sources(Summaries *summaries, Op function, Context context);
Context context_of_call(Ir *ir, const Map *sources, Op call);
