/* What the files for messages between two ranks share. */
#pragma once

#include "internal.h"

typedef struct {
  int rank, tag;
  Comm comm;
  Message *matched; /* By a probe, in place of those. */
  bool persistent;  /* The request is there already, and is to be started. */
} Address;

/* Each is a whole call, which takes over the attachment. */
int __adlir_send(Attachment attached, const void *buffer, int count, Datatype type, Address to,
                 Request *request, SendMode mode);
int __adlir_receive(Attachment attached, void *buffer, int count, Datatype type, Address from,
                    Request *request);

typedef struct Receipt Receipt;
/* Moves what has arrived to the buffer and its shadows, and has the status count only the data.
 * Gives the list `done` with the receipt in front. */
Receipt *__adlir_deliver(Receipt *r, Status *status, Receipt *done);
/* Ends the call that has delivered that list; a replay finds the list in the log. */
int __adlir_end_completion(int error, Receipt *done, bool replays);
/* For one that is still awaited when the request returns. */
void __adlir_abandon_receipt(Receipt *r);

/* The program has `handle`, and MPI works on `active`. When that completes, the receipt is
 * delivered or the block freed; either may be null. */
void __adlir_add_pending(Request handle, Request active, Receipt *receipt, void *block);
/* The program frees a request. True if it is still needed, and the runtime will free it. */
bool __adlir_disown(Request handle);

/* The arguments that a persistent request was made with. */
typedef struct {
  Request handle; /* First, as the key of a search tree. */
  char *buffer;
  int count;
  Datatype type; /* Its own copy, unless it is predefined. */
  Address peer;
  SendMode mode;
} Persistent;
int __adlir_compare_handles(const void *a, const void *b);
/* Since the program may free a datatype that a request still uses. */
Persistent __adlir_with_own_type(Persistent made);
void __adlir_free_own_type(Persistent *made);
/* Gives a copy, with a type of its own. False if the request was not seen being made. */
bool __adlir_find_persistent(Request handle, Persistent *found);
