/* What undo.c, which chooses the stores to take back, asks of reloads.c, which orders that. */
#pragma once

#include "analysis/loops/saving.h"

/* A set of alias spaces. Some share a bit, which only adds conflicts. */
typedef uint64_t Spaces;
/* Empty for an op without a space, and for the spaces of shadows. */
Spaces space_bit(Op op);

/* A set of classes of writes, within one alias space. */
typedef uint64_t Classes;
/* Those that may change what the load reads. */
Classes writers_of(Op load);

/* What each op of a request, with all that it holds or calls, does to each alias space. */
typedef struct {
  Ir *ir;
  bool (*writes)(Ir *, Op);
  Map uses; /* Function, or op with regions -> the spaces that it loads from and writes. */
} Traffic;
Traffic survey_traffic(Ir *ir, Ops functions, bool (*writes)(Ir *, Op));

/* The operands that the transpose of the op needs. */
Values needed_operands(const Ir *ir, Op op);
/* Whether the op takes back a write. */
bool is_undo(Ir *ir, Op op);
/* The undoable loads of the block that no loop, branch or call overwrites while they are needed. */
Ops hopeful_loads(const Traffic *traffic, Block block);
/* Delays the block's undos, and gives an ad.reload to each load of these spaces that can then be
 * repeated. `unlogged` leads from the attribute of each space to the Classes that have no undos. */
void order_reloads(const Traffic *traffic, Block block, const Map *unlogged);
