/* The host runtime's state for each thread, which the threads of its teams share. */
#pragma once

#include "adlir/results.h"
#include "platform.h"

#include <pthread.h>

enum { AD_PAGE = 4096, AD_MIRROR_LISTS = 8 };

/* Cleared memory between two guard pages, which keep it out of the runs that are mirrored. Null
 * when there is no room. */
void *__adlir_map(size_t bytes, size_t alignment);
void __adlir_unmap(void *memory, size_t bytes);

typedef struct AdRegion AdRegion;
typedef struct {
  AdRegion *_Atomic regions[AD_MIRROR_LISTS], *retired; /* By lane. */
  void *blocks; /* A tree of what __adlir_mirror_block has given. */
} AdMirror;
/* Sets its regions to zero, and leaves them in use. */
void __adlir_wipe_mirror(AdMirror *mirror);
void __adlir_free_mirror(AdMirror *mirror);

typedef struct AdLedger AdLedger;

/* The processes that a request has passed messages to. `add` is null if there are none. */
typedef struct {
  void (*add)(intptr_t communicator, double *terms, size_t count);
  intptr_t communicator;
  int count;
} AdRanks;

typedef struct {
  AdTapeBlock *blocks;
  AdMirror mirror;
  void *trace;      /* Of the sparsity pattern that is being found. */
  AdLedger *ledger; /* That its last team used. */
  /* What any thread of its teams needs to checkpoint, and to pass a message. */
  AdRequest *request;
  AdCheckpoints *latest_loop;
  AdMessages *messages;
  struct AdLetter *oldest_letter, *newest_letter;
  void (*await_letters)(void);
  AdRanks ranks;
} AdThread;

AdThread *__adlir_this_thread(void);
/* Has the end of this thread free what it keeps. */
void __adlir_clean_up_with_thread(void);
/* The thread whose request is running. */
AdThread *__adlir_requester(void);
typedef enum { AD_ALONE, AD_MASTER, AD_WORKER } AdPart;
/* This thread's role in the teams of its request. */
AdPart __adlir_part(void);
/* The loop that this request last began to run or to reverse; null once that has been reversed. */
AdCheckpoints *__adlir_latest_loop(void);
typedef struct {
  char *bottom, *top;
  size_t depth; /* 0 for its own, and more for those that deep recursion goes on in. */
} AdStack;
/* The one of this thread's stacks that holds the address; else nulls. */
AdStack __adlir_stack_around(const char *address);
void __adlir_free_stacks(void);
/* Has this thread work for that one, or for itself if it is null. Gives the old one. */
AdThread *__adlir_work_for(AdThread *other);
/* One that this thread has kept, or null. */
AdLedger *__adlir_take_ledger(void);
void __adlir_keep_ledger(AdLedger *ledger);

/* A team member's tape, whose blocks are pieces of the tape of the thread that made the team. */
typedef struct {
  AdTape tape, *lender;
  pthread_mutex_t *lock;
  size_t expected; /* Bytes, in all. */
  bool is_reused; /* By both sweeps. Its blocks then get a page of padding against false sharing. */
} AdLentTape;

/* How a team adds to shared shadows. Each member has a share in the ledger. */
typedef struct AdShare AdShare;
AdLedger *__adlir_ledger_open(int members);
void __adlir_ledger_free(AdLedger *ledger);
AdShare *__adlir_ledger_share(AdLedger *ledger, int rank);
/* Has this thread add through that share, or directly if it is null. Gives the old one. */
AdShare *__adlir_use_share(AdShare *share);
/* Whether other threads may be adding to shared shadows. */
bool __adlir_has_share(void);
/* Where this thread adds to that shadow; see __adlir_claim. */
char *__adlir_claimed(char *shadow, size_t size);
/* Every member calls it. Afterwards all that they have added is in the shadows. */
void __adlir_settle(AdShare *share, void (*barrier)(void));

/* Between these two, the runtime may make requests of its own in the midst of another, whose
 * mirror, loops, messages and team they do not see. */
typedef struct {
  AdThread own, *before, *requester;
  AdShare *share;
} AdAside;
void __adlir_step_aside(AdAside *aside);
void __adlir_step_back(AdAside *aside);
/* Goes back to what __adlir_this_thread gave earlier, after a failure. */
void __adlir_return_to(AdThread *before);

size_t __adlir_pullback_bytes(const AdPullback *pullback);
/* As __adlir_tie, for a message that does not last. */
void __adlir_doubt(const char *message);
