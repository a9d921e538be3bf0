/* From the transposer's naive saves to memory in one arena. */
#ifndef ADLIR_TAPE_TAPE_H
#define ADLIR_TAPE_TAPE_H

#include "ir/build.h"

/* Chooses, for each value that the reverse sweep needs, between saving and recomputing. */
void recompute_saved_values(Ir *ir);
/* Gives each slot an address, and splits functions at their turns. */
void lay_out_tapes(Ir *ir);
/* Passes the arena down through the forward sweeps, and allocates from it. */
void lower_arenas(Ir *ir);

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
