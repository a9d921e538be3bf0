/* The messages that the runtime sends on its own account. */
#include "internal.h"

typedef struct AdLetter Letter;
struct AdLetter {
  Letter *next;
  Request request;
  void *block;
};

static void add_over(intptr_t communicator, double *terms, size_t count) {
  MPI_Allreduce(IN_PLACE, terms, (int)count, NAMED_TYPE(_double), OP_SUM, (Comm)communicator);
}

void __adlir_note_ranks(Comm comm) {
  AdRanks *ranks = &__adlir_requester()->ranks;
  int count = 0;
  if ((intptr_t)comm != ranks->communicator && !MPI_Comm_size(comm, &count) && count > ranks->count)
    *ranks = (AdRanks){add_over, (intptr_t)comm, count};
}

static void free_sent(bool waits) {
  AdThread *owner = __adlir_requester();
  for (Letter *sent; (sent = owner->oldest_letter);) {
    int done = 1;
    if (waits)
      MPI_Wait(&sent->request, STATUS_IGNORE);
    else
      MPI_Test(&sent->request, &done, STATUS_IGNORE);
    if (!done)
      return;
    owner->oldest_letter = sent->next;
    free(sent->block);
    free(sent);
  }
}

static void await_letters(void) { free_sent(true); }

/* A message that has grown by its derivative may be too long for MPI to buffer, and an adjoint's
 * receiver may have other adjoints to wait for first. So no sender waits. */
int __adlir_post(void *block, int bytes, int destination, int tag, Comm comm) {
  free_sent(false);

  Letter *letter = allocate(1, sizeof *letter);
  *letter = (Letter){NULL, REQUEST_NULL, block};
  AdThread *owner = __adlir_requester();
  owner->await_letters = await_letters;
  *(owner->oldest_letter ? &owner->newest_letter->next : &owner->oldest_letter) = letter;
  owner->newest_letter = letter;
  return MPI_Isend(block, bytes, NAMED_TYPE(_byte), destination, tag, comm, &letter->request);
}
