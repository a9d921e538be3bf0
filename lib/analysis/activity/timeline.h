/* The order in which a request's ops run, as one object sees it.
 *
 * A scope is a loop's iteration or a function's call. An object's lifetime is the innermost scope
 * that holds every pointer to it. Time is counted within one run of that scope, where a loop or a
 * team is one moment, which everything inside it shares. */
#pragma once

#include "analysis/memory/memory.h"

typedef struct {
  int first, last;
  int earliest_end; /* It is before `last` in a function that has several calls. */
} Moments;

typedef struct {
  const Program *p;
  Map functions; /* Function -> its calls and its place among the scopes. */
  Map positions; /* Op -> the Moments of what it holds or calls. */
  Map lifetimes; /* Node -> scope. */
} Timeline;

Timeline make_timeline(const Program *p);
Op lifetime_of(const Timeline *t, Cell cell);
/* The op runs only inside the scope. */
Moments moments_in(Timeline *t, Op op, Op scope);
/* In a loop or a recursion. */
bool is_repeated(const Timeline *t, Op op);
