/* Functions, globals and calls. */
#pragma once

#include "ir/build.h"

const char *symbol_name(const Ir *ir, Op symbol);
/* The name as the user wrote it, as far as it is known. */
const char *display_name(const Ir *ir, Op symbol);
Op find_symbol(const Ir *ir, const char *name);
/* The symbol that a call or an addressof names; null for an indirect call. */
Op referenced_symbol(const Ir *ir, Op op);
bool is_function(const Ir *ir, Op op);
bool is_request(const Ir *ir, Op op);
Ops requests_in(const Ir *ir, Op root);
/* Those that a pass has to work on. */
Ops chosen_requests(const Ir *ir);
int request_width(Op request);
/* The attributes by which an op may name a function; ad.custom has them all. */
enum { CALLEE_ROLES = 5 };
extern const char *const callee_roles[CALLEE_ROLES];
/* The entry block; null for a declaration. */
Block function_body(Op function);
/* The closest function or closure around `op`; the function that is or holds it. */
Op enclosing_function(const Ir *ir, Op op);
Op outer_function(const Ir *ir, Op op);
/* At the start of that closest one. */
Builder builder_at_entry(Ir *ir, Op op);
Ops module_functions(const Ir *ir);
/* The value of one of LLVM's string attributes on a function, or null. */
const char *function_note(const Ir *ir, Op function, const char *key);
/* Adds one of LLVM's attributes that take no value. */
void add_function_flag(const Ir *ir, Op function, const char *flag);
void remove_function_note(const Ir *ir, Op function, const char *key);
/* Those of its attributes that tune code generation, and so suit a function made from it. */
Attr tuning_notes(const Ir *ir, Op model);
/* The attributes that its notes stand for, as dialects/Marks.td lists them. */
Attrs noted_attrs(const Ir *ir, Op function);
/* Replaces the notes that passes read by attributes of the function. */
void adopt_notes(Ir *ir, Op function);
Location parse_place(const Ir *ir, const char *place);
Attr argument_attr(Op function, int at, const char *name);
/* Erases the functions private to the module that nothing uses. */
void erase_unused_functions(Ir *ir);

/* An empty private function, named after `model` and compiled for the same processor. Add its
 * arguments and ops, then call finish_function. */
Op begin_function(Ir *ir, Op model, const char *suffix);
/* The same as an llvm.func with these arguments and no result, whose address can be taken. */
Op begin_callback(Ir *ir, Op model, const char *suffix, Types parameters);
void finish_function(const Builder *b, Op function, Values returned);
Op build_call(const Builder *b, OpKind kind, Op callee, Types types, Values inputs);
/* Replaces `op` by a func.call with the same results. */
Op replace_call(Ir *ir, Op op, Op callee, Values inputs);
/* Brings a func.func's type up to date with its arguments and what it returns. */
void update_function_type(const Ir *ir, Op function);

/* Calls a function of libc or the runtime, which it declares on first use. A null `type` is void.
 */
Op build_external_call(const Builder *b, const char *name, Type type, Values inputs);
Op build_pure_call(const Builder *b, const char *name, Type type, Values inputs);
/* OP_CALL or OP_CALL_INTRINSIC. */
Op build_llvm_call(const Builder *b, OpKind kind, Types types, Values inputs, Named target);
/* The runtime's function for a float, a double or an int, such as __adlir_add_float. */
const char *runtime_name(const Ir *ir, const char *verb, Type type);
Op declare_external(const Builder *b, const char *name, Type type, Types parameters);
/* For a call that touches only its arguments' and its own memory: "none" or "readwrite". */
Attr memory_effects_attr(const Ir *ir, const char *access);
Value build_address(const Builder *b, Op symbol);
/* Stops the program with this error, at the builder's source position. */
void build_failure(const Builder *b, const char *text);
void build_failure_if(const Builder *b, Value condition, const char *text);
Value build_string(const Builder *b, const char *text);
/* A global with the type and the storage of `model`, zeroed unless it is shared. */
Op create_twin_global(Ir *ir, Op model, const char *suffix);
/* One of the module's own for each thread, which starts zeroed. */
Op declare_thread_variable(Ir *ir, const char *name, Type type);
Type global_type(Op global);
/* In the memory that a block of a device's threads shares. */
bool is_shared_global(const Ir *ir, Op global);
/* One that something else defines. */
Op declare_variable(Ir *ir, const char *name);
/* The operands of an offload.launch that come before the arguments. */
enum { LAUNCH_EXTENTS = 6 };
