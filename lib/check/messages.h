/* What the files of the check share: its errors, with notes in the user's names. */
#pragma once

#include "analysis/activity/activity.h"
#include "ir/report.h"

/* `hint` may be null. */
void refuse(const Program *p, Op op, const char *hint, const char *pattern, ...)
    __attribute__((format(printf, 4, 5)));
/* Also shows where the derivative of `lost`, the key of a value or a node, came from. */
void refuse_losing(const Program *p, Op op, const void *lost, const char *hint, const char *text);

/* An op that loses a derivative if it runs while one of the suspects has one. */
typedef struct {
  Op op;
  Values suspects;  /* With none, it always does. */
  const void *lost; /* As for refuse_losing, or null. */
  const char *hint;
  Op global;       /* That holds the derivative, if there are no suspects. */
  bool may_repeat; /* Other places with this message have the same cause. */
} Loss;

bool is_certain(const Program *p, Loss loss);
/* Refuses a loss that is certain, and guards against any other. */
void report_loss(const Program *p, Loss loss, const char *pattern, ...)
    __attribute__((format(printf, 3, 4)));

/* Only warns where a constant argument gets a result that the request makes no more use of. */
void report_lost_store(const Program *p, Loss loss, Value address);
bool is_spare_result(const Program *p, Op writer, Value address);
/* Stops the program if it reads such a result through another constant argument. */
void watch_spare_result(const Program *p, Op writer, Value address, const char *target);
bool leads_to(const Program *p, Value pointer, const void *node);
Map find_certain(const Program *p);
bool is_certain_value(Ir *ir, const Map *certain, Value value);

/* The key of what has the derivative that the value carries or leads to, or null. */
const void *derivative_in(const Program *p, Value value);

void check_routine(const Program *p, Op op);
/* Warns of a write to what the transpose of a linear function will read. */
void check_overwrites(const Program *p, Op routine);
/* Refuses a request that has no differentiable input, or no differentiable output. */
void check_ends(const Program *p);
void check_threads(const Program *p);
void check_round_trips(const Program *p);
/* What messages call the construct behind a call of libomp; null for any other op. */
const char *openmp_construct(const Ir *ir, Op call);
