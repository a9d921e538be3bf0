/* From the transposer's naive saves to memory in one arena. */
#ifndef ADLIR_TAPE_TAPE_H
#define ADLIR_TAPE_TAPE_H

#include "analysis/loops/footprint.h"
#include "analysis/ranges.h"
#include "ir/control.h"

void drop_unneeded_stores(Ir *ir);
void merge_lane_shadows(Ir *ir);
/* Has the loops that ask for it, or that would pass the module's budget, run from snapshots. */
void checkpoint_loops(Ir *ir);
/* Marks the loops and calls whose reverse can follow their forward sweep at once. */
void fuse_sweeps(Ir *ir);
void save_arrays_once(Ir *ir);
/* The first takes only outermost loops that write nothing, which stay easy to fuse. */
void interleave_sums(Ir *ir);
void interleave_nests(Ir *ir);
/* Lowers ad.keep to a copy, or to nothing where its function does not overwrite the matrix. */
void keep_matrices(Ir *ir);
/* Chooses, for each value that the reverse sweep needs, between saving and recomputing. */
void recompute_saved_values(Ir *ir);
/* Gives each slot an address, and splits functions at their turns. */
void lay_out_tapes(Ir *ir);
void simplify_updates(Ir *ir);
void inline_iterations(Ir *ir);
/* Guards the reverse loops that only spread adjoints, by a test of those. */
void skip_zero_adjoints(Ir *ir);
/* The same by the primal's own conditions, which stays right under another derivative. */
void skip_unchosen_adjoints(Ir *ir);
/* Passes the arena down through the forward sweeps, and allocates from it. */
void lower_arenas(Ir *ir);

/* Whether the reverse of a linearized loop is likely to need anything saved. */
bool needs_tape(Ir *ir, Op loop);
/* Roughly how many iterations of it and the loops inside it do. Unknown for an scf.while. */
Polynomial tape_entries(Ranges *r, Op loop);
/* Gives the copy of the loop that runs when there are at least that many. */
Op copy_for_long_runs(Ir *ir, Op loop, int64_t least);
bool is_outermost_loop(const Ir *ir, Op op);
bool carries_only_sums(const Ir *ir, Op op);
/* Whether a result of the op may hold a pointer that it has made. */
bool passes_on_pointers(const Ir *ir, Op op);
/* Variables move to the start of the calling function. */
void inline_call(Ir *ir, Op call);
/* Gives the first of the ops that have to stay in a loop whose body becomes a function. */
Op begin_loop_tail(Ir *ir, const Loop *loop);

/* In a transposed function without a turn. */
void mark_unchanged_loads(Footprints *footprints, Op function);

/* A slot, with the ops that use it. */
typedef struct {
  Op slot, save, restore;
} Saved;
typedef VEC(Saved) SavedValues;

/* In the order of their restores. Reports, and gives none, if a slot is not used as it must be. */
SavedValues find_saved_values(Ir *ir, Op function);
void erase_saved_value(Saved saved, Value replacement);
/* In a reverse loop, the index of the forward iteration that it is undoing. */
Value build_forward_index(const Builder *b, Op reverse_loop);
/* Null in a function that runs both sweeps at once. */
Op find_turn(const Ir *ir, Op function);

#endif
