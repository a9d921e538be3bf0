/* A request's account of its memory. */
#pragma once

#include "thread.h"

struct AdRequest {
  AdRequest *outer;
  AdTape *tape;
  size_t flag, budget; /* The budget is 0 until it matters. */
  size_t heap_bytes;   /* That taped steps have allocated, and that wait for the end. */
  size_t loop_bytes;   /* The snapshots, pools and logs. */
  size_t peak;
  const char *position, *reason;        /* Of the loop that is running. */
  const char *culprit, *culprit_reason; /* Of the one that passed the budget. */
  AdState *_Atomic journal, *_Atomic mixed;
  AdLoop *running, *last_untaped;
  bool in_steps; /* A loop's taped chunks are running. */
};

size_t __adlir_tape_bytes(const AdTape *tape);
/* What counts against the budget. */
size_t __adlir_request_bytes(const AdRequest *request);
/* The budget, or SIZE_MAX where `wanted` bytes are too few to be worth finding the default for. */
size_t __adlir_budget_for(AdRequest *request, size_t wanted);
/* Notes the present bytes, and `more` that are about to be taken. */
void __adlir_account(AdRequest *request, size_t more);

/* From a call, the environment or the flag; else 0. */
size_t __adlir_given_budget(size_t flag);
/* A share of what the process may still take, and of the `own` bytes that it has for tapes. */
size_t __adlir_default_budget(size_t own);

/* Makes it on first use, which may be by several threads at once. */
AdState *__adlir_shared_state(AdState *_Atomic *place);
/* Of the words in `mixed`. */
void __adlir_set_adjoints_aside(const AdRequest *request);
void __adlir_bring_adjoints_back(const AdRequest *request);
