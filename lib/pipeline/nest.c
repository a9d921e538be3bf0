/* Derivatives of derivatives, from the inside out. An inner request is taken as far as ordinary
 * arithmetic, loads and stores, which the request around it then differentiates as any other code.
 * No linear value is left between two levels, so none can be mistaken for another level's. */
#include "pipeline/passes.h"

#include "check/check.h"
#include "ir/report.h"
#include "ir/symbols.h"
#include "raise/raise.h"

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

void finish_as_inner(Ir *ir, Ops requests) {
  EACH (request, requests)
    set_mark(request, "inner");
  set_mark(ir->module, MARK_INNER);
  run_passes(ir, inner_pipeline(ir->arena));
  take_mark(ir->module, MARK_INNER);
}

static void differentiate_level(Ir *ir, Levels levels) {
  finish_as_inner(ir, levels.innermost);
  if (!ir->failed)
    specialize_some(ir, levels.outer);
}

/* No later pass runs after an error, and the other requests may have their own. */
static void check_the_rest(Ir *ir) {
  EACH_OF (request, requests_in(ir, ir->module))
    if (!has_attr(request, "inner") && !inner_requests(ir, request).count)
      check_request(ir, request);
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
