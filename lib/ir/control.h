/* Structured control flow, in the one form that raising gives it.
 *
 * A loop counts its iterations from 0 in an i64 and carries values from each to the next; its
 * results are what the last iteration would carry on. An scf.for knows its count beforehand. An
 * scf.while does all its work before the condition, and carries the index as its first value. */
#pragma once

#include "ir/build.h"

typedef struct {
  Op op;
  Block body;
  Value index;
  Value count;   /* An operand of scf.for, a result of scf.while. */
  Value proceed; /* Whether another iteration follows; null in an scf.for. */
  Values initial, carried, next, results;
} Loop;

bool is_loop(const Ir *ir, Op op);
/* An ad.abort_if. */
bool is_doomed(const Ir *ir, Op op);
/* It is inside one. */
bool only_aborts(const Ir *ir, Op op);
bool is_canonical_loop(const Ir *ir, Op op);
Loop loop_of(const Ir *ir, Op op);
bool is_outermost_loop(const Ir *ir, Op op);
/* Gives the first of the ops that have to stay in a loop whose body becomes a closure. */
Op begin_loop_tail(Ir *ir, const Loop *loop);
/* The closest loop around `op`, or else the function or closure. */
Op enclosing_scope(const Ir *ir, Op op);

/* A loop's body, whose first argument is the index. Add one argument for each carried value. */
Builder begin_loop(const Builder *b, Value *index);
Loop build_counted_loop(const Builder *b, const Builder *body, Value count, Values initial,
                        Values next);
Loop build_open_loop(const Builder *b, const Builder *body, Value proceed, Values initial,
                     Values next);
/* The body of a loop that runs as `model` does. These two keep the index and count in `map`. */
Builder begin_loop_like(const Builder *b, const Loop *model, Map *map);
Loop build_loop_like(const Builder *b, const Builder *body, const Loop *model, Map *map,
                     Values initial, Values next);

typedef struct {
  Builder builder;
  Values yields;
} Arm;

Arm begin_arm(const Builder *b);
Op build_if(const Builder *b, Value condition, Arm chosen, Arm otherwise);
/* An scf.if with no results and nothing to do otherwise. */
Op build_when(const Builder *b, Value condition, const Builder *chosen);
Op build_abort_if(const Builder *b, Value condition, const Builder *stop);
/* Takes the block of an op's first region away from it, for another terminator and another op. */
Builder take_body(Ir *ir, Op op);
/* What an arm of an scf.if yields. */
Values arm_yields(const Ir *ir, Op op, int arm);
/* What is known of a loop's length, and whether its iterations run side by side already. */
void copy_loop_hints(Op from, Op to);
