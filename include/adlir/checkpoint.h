/* Trading time for memory in the gradient of a time-stepping loop. adlir.h includes this. */
#ifndef ADLIR_CHECKPOINT_H
#define ADLIR_CHECKPOINT_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
/* Sets the bytes that the tape and the snapshots of each later request may take, before its loops
 * checkpoint by themselves. 0 brings the default back. Gives what an earlier call set, or 0. */
size_t ad_set_tape_budget(size_t bytes);
#ifdef __cplusplus
}
#endif

/* As a statement in a loop's body, has reverse mode keep a few snapshots of the loop's state, and
 * run steps again from them, in place of a tape of every step. The snapshots take at most `bytes`.
 * With 0 they take what it needs to run no step more than three extra times. */
#ifdef __clang__
#define ad_checkpoint(bytes)                                                                       \
  ((void)__builtin_annotation((unsigned long long)(bytes), "adlir.checkpoint"))
#else
#define ad_checkpoint(bytes) ((void)(bytes))
#endif

#endif
