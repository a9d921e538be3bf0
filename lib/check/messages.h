/* What the files of the check share: its errors, with notes in the user's names. */
#pragma once

#include "analysis/activity/activity.h"
#include "ir/report.h"

/* `hint` may be null. */
void refuse(const Program *p, Op op, const char *hint, const char *pattern, ...)
    __attribute__((format(printf, 4, 5)));
/* Also shows where the derivative of `lost`, the key of a value or a node, came from. */
void refuse_losing(const Program *p, Op op, const void *lost, const char *hint, const char *text);
void refuse_lost_store(const Program *p, Op op, Value address, const void *lost);

/* The key of what has the derivative that the value carries or leads to, or null. */
const void *derivative_in(const Program *p, Value value);

void check_routine(const Program *p, Op op);
/* Refuses a request that has no differentiable input, or no differentiable output. */
void check_ends(const Program *p);
void check_threads(const Program *p);
void check_round_trips(const Program *p);
/* What messages call the construct behind a call of libomp; null for any other op. */
const char *openmp_construct(const Ir *ir, Op call);
