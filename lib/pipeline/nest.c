/* Derivatives of derivatives, from the inside out. An inner request is taken as far as ordinary
 * arithmetic, loads and stores, which the request around it then differentiates as any other code.
 * No linear value is left between two levels, so none can be mistaken for another level's. */
#include "pipeline/nest.h"

#include "check/check.h"
#include "diff/diff.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "lower/lower.h"
#include "raise/raise.h"
#include "tape/tape.h"

/* The tape's other optimisations would hide from the outer request what memory holds. */
static void (*const inner_passes[])(Ir *) = {check_requests,
                                             linearize_requests,
                                             interleave_sums,
                                             transpose_pullbacks,
                                             recompute_saved_values,
                                             lay_out_tapes,
                                             skip_unchosen_adjoints,
                                             lower_arenas,
                                             lower_shadow_copies,
                                             lower_linear_ops,
                                             remove_marks};

typedef struct {
  Ops outer, innermost;
} Levels;

static Levels find_levels(Ir *ir) {
  Levels levels = {0};
  Ops requests = requests_in(ir, ir->module);
  Map inner = {0}, outer = {0};
  EACH (request, requests) {
    Ops inside = inner_requests(ir, request);
    EACH (one, inside)
      map_add(ir->arena, &inner, one.ptr);
    if (inside.count && map_add(ir->arena, &outer, request.ptr))
      PUSH(ir->arena, levels.outer, request);
  }
  EACH (request, requests)
    if (map_get(&inner, request.ptr) && !map_get(&outer, request.ptr))
      PUSH(ir->arena, levels.innermost, request);
  return levels;
}

static void differentiate_level(Ir *ir, Levels levels) {
  ir->chosen = levels.innermost;
  ir->inner = true;
  for (int i = 0; i < COUNT_OF(inner_passes) && !ir->failed; i++)
    inner_passes[i](ir);
  ir->inner = false;
  ir->chosen = levels.outer;
  if (!ir->failed)
    specialize_requests(ir);
  ir->chosen = (Ops){0};
}

/* No later pass runs after an error, and the other requests may have their own. */
static void check_the_rest(Ir *ir) {
  Ops requests = requests_in(ir, ir->module);
  EACH (request, requests)
    if (!inner_requests(ir, request).count)
      PUSH(ir->arena, ir->chosen, request);
  if (ir->chosen.count)
    check_requests(ir);
}

void differentiate_inner_requests(Ir *ir) {
  Levels levels = {0};
  while (!ir->failed && (levels = find_levels(ir)).innermost.count)
    differentiate_level(ir, levels);
  if (ir->failed)
    check_the_rest(ir);
  else if (levels.outer.count)
    report(ir, LAST(levels.outer),
           "this derivative would have to contain itself, through '%s' [ad-unsupported]",
           display_name(ir, referenced_symbol(ir, LAST(levels.outer))));
}
