/* From the ad dialect and the raised primitives to ops that stock conversions handle. */
#pragma once

#include "ir/ir.h"

void lower_shadow_copies(Ir *ir);
/* Also removes the calls by which models describe a library's routines. */
void lower_library_calls(Ir *ir);
void expand_inner_products(Ir *ir);
void claim_by_strips(Ir *ir);
void lower_shared_accesses(Ir *ir);
void unmask_scales(Ir *ir);
void cache_mirror_lookups(Ir *ir);
void prefetch_tapes(Ir *ir);
void lower_linear_ops(Ir *ir);
/* Also removes ad.detach, ad.no_diff, ad.custom, ad.tie and ad.typed. */
void lower_primitives(Ir *ir);
void lower_alias_spaces(Ir *ir);
void lower_teams(Ir *ir);
void cut_long_functions(Ir *ir);
void guard_recursion(Ir *ir);
/* Spells an inner request's scales as primitives. */
void leave_products(Ir *ir);
/* Spells the products of inner requests, and the sums of those, as linear ops again. */
void restore_scales(Ir *ir, Op function);
void limit_effort(Ir *ir);
/* Its function is to be optimised for size. */
bool is_cold(const Ir *ir, Op op);
/* Removes the hints and the facts of dialects/Marks.td, and lowers ad.abort_if. */
void remove_marks(Ir *ir);
