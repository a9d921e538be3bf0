/* From the transposer's naive saves to memory in one arena. */
#pragma once

#include "analysis/loops/footprint.h"
#include "analysis/ranges.h"
#include "ir/control.h"

/* Lowers ad.keep to a copy, or to nothing where its function does not overwrite the matrix. */
void keep_matrices(Ir *ir);
/* Chooses, for each value that the reverse sweep needs, between saving and recomputing. */
void recompute_saved_values(Ir *ir);
/* Marks the reverse loops that need to visit only the iterations that pass some tests. */
void mark_filters(Ir *ir);
/* Gives each slot an address, and splits functions at their turns. */
void lay_out_tapes(Ir *ir);
void lower_touches(Ir *ir);
void simplify_updates(Ir *ir);
void inline_iterations(Ir *ir);
void add_profile(Ir *ir);
/* Passes the arena down through the forward sweeps, and allocates from it. */
void lower_arenas(Ir *ir);

/* In a transposed function without a turn. */
void mark_unchanged_loads(Footprints *footprints, Op function);

/* A slot, with the ops that use it. */
typedef struct {
  Op slot, save, restore;
} Saved;
typedef VEC(Saved) SavedValues;

/* Has such a loop count those iterations in a variable, and save in their arm alone. Gives an op in
 * that forward arm, or null if it cannot be done. The slots no longer follow the loop's index. */
Op compact_filter(Ir *ir, Op loop, Value counter);

bool stand_in_mirrored_loops(const Ir *ir, Op save, Op restore);
/* The save is null unless there is just one, with one restore. */
Saved saved_in(const Ir *ir, Op slot);
/* Those that are saved and restored in mirrored loops, in the order of their restores. The slots of
 * the others go to `others`. */
SavedValues find_saved_values(Ir *ir, Op function, Ops *others);
void erase_saved_value(Saved saved, Value replacement);
/* In a reverse loop, the index of the forward iteration that it is undoing. */
Value build_forward_index(const Builder *b, Op reverse_loop);
/* Null in a function that runs both sweeps at once. */
Op find_turn(const Ir *ir, Op function);
