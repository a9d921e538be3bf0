/* The steps of lower_arrays and lower_for_import. */
#pragma once

#include "arrays/structured.h"

void load_dialects(const Ir *ir);
/* Of a dialect that MLIR has no lowering for, or that Adlir does not use. */
bool is_foreign(Op op);
void refuse_to_lower(Ir *ir, Op op);
bool uses_tensors(const Ir *ir, Op op);
bool holds_tensors(const Ir *ir, Op root);
/* The request has an operand for each result of its function. */
bool has_seeds(const Ir *ir, Op request);

/* With an underscore for each character that is no letter or digit. */
const char *plain_name(const Ir *ir, const char *name);
void make_internal(const Ir *ir, Op function);
/* In place of any others. */
void set_note_of(const Ir *ir, Op function, const char *key, const char *text);
/* An internal llvm.func, whose block has its arguments. */
Op define_function(const Builder *b, const char *name, Type returned, Types parameters);
/* A struct, unless there is a type. */
Value build_aggregate(const Builder *b, Type type, Values members);
/* A global array, whose initialiser is the builder's block: one of LLVM's lists, or internal. */
Op define_list(const Builder *b, const char *name, Values items, bool for_llvm);
/* Moves an inner module's symbols out, and erases it. */
void take_symbols(Ir *ir, Op inner);

/* What the function that this attribute names must be. */
Type rule_type(const Ir *ir, Op op, const char *mark);
void check_rules(Ir *ir);

void call_requests(Ir *ir);
/* An op that has an ad.body becomes a call of it. Its rule may go along, for import to find. */
void expand_foreign_ops(Ir *ir, bool with_rules);
void outline_foreign_ops(Ir *ir, Ops *set_aside);
/* Those functions take the place of their declarations. */
void restore_foreign_ops(Ir *ir);
/* Rewrites the ops that MLIR lowers only by way of simpler ones. */
void decompose(Ir *ir, Op root);
void bufferize(Ir *ir);
void call_contractions(Ir *ir);
void lower_kernels(Ir *ir);
void lower_complex_ops(Ir *ir);
void lower_numbers(Ir *ir);
/* Calls a function that gives its first argument, and that import knows by its name. */
Value build_detached(const Builder *b, Value value);
