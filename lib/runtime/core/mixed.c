/* A word of shadow that holds now a pointer and now a double's adjoint belongs to a loop's state
 * for the sake of the pointer. Its adjoint is set aside while the state goes back and forth. */
#include "loop.h"

enum { WORD = 8, EXPONENT_SHIFT = 52 };

void __adlir_touch_mixed(AdState *state, char *begin, size_t bytes) {
  AdRequest *request = __adlir_requester()->request;
  if (!bytes || __adlir_is_replay())
    return;
  size_t before = (uintptr_t)begin % WORD, all = (before + bytes + WORD - 1) & -(size_t)WORD;
  __adlir_touch(__adlir_shared_state(&request->mixed), begin - before, (ptrdiff_t)all);
  __adlir_touch(state, begin - before, (ptrdiff_t)all);
}

/* Only the addresses of the set count, so its initial values can make room for the adjoints. */
static void move_adjoints(const AdRequest *request, bool aside) {
  const AdState *words = request->mixed;
  uint64_t *kept = words ? (uint64_t *)(void *)words->initial : NULL;
  for (size_t i = 0; words && i < words->piece_count; i++)
    for (size_t at = 0; at < words->pieces[i].size; at += WORD, kept++) {
      uint64_t *word = (uint64_t *)(void *)(words->pieces[i].begin + at);
      bool is_adjoint = *word >> EXPONENT_SHIFT;
      if (aside)
        *kept = is_adjoint ? *word : 0;
      if (is_adjoint || (!aside && *kept))
        *word = aside ? 0 : *kept;
    }
}

void __adlir_set_adjoints_aside(const AdRequest *request) { move_adjoints(request, true); }
void __adlir_bring_adjoints_back(const AdRequest *request) { move_adjoints(request, false); }
