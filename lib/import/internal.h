/* What the files of this stage share. */
#pragma once

#include "import/glue.h"
#include "import/hierarchy.h"
#include "import/import.h"
#include "ir/kernel_names.h"
#include "support/system.h"

/* The function of libm that enzyme_function_like names. It is gone before the import. */
#define NOTE_LIKE "adlir.like"

typedef enum { MODE_REVERSE, MODE_FORWARD, MODE_AUGMENT, MODE_RESUME } Mode;

/* An operand of the ad op: an argument of the call, plus `lane` times the argument `stride`. */
typedef struct {
  int argument, stride, lane;
} Input;

/* A request after its markers have been read. Index 0 of an argument stands for none. */
typedef struct {
  LLVMValueRef call, function;
  Mode mode;
  int width;
  bool wants_primal, detaches_result, sparsity, keeps_tape;
  Strings activities, names; /* One for each parameter but a hidden result pointer. */
  Strings needs;             /* Likewise: "0" for enzyme_dupnoneed, else "1". */
  VEC(Input) inputs;
  int seed, tape, buffer; /* Of split mode. The buffer holds the tape. */
  const char *error;
} Request;

Request parse_request(Arena *arena, LLVMValueRef call);
bool is_split(const Request *request);
/* What follows "enzyme_" in the name of a marker, else null. */
const char *marker_name(Arena *arena, LLVMValueRef value);
/* Replaces the request by a call of a new thunk. Gives the reason if it cannot. */
const char *build_thunk(Arena *arena, const Request *request);
/* Turns the calls that adlir.h's macros are given into requests. */
bool bind_calls(Arena *arena, LLVMModuleRef program);
/* In a program that may need them for MPI, these tell the runtime the extents of a request's
 * arguments, or of the arrays in the AdCall that describes a call. */
void tell_extents(Arena *arena, LLVMValueRef call);
void tell_arrays(Arena *arena, LLVMValueRef call, LLVMValueRef description);
/* Likewise, that a request works on a copy of that many doubles. */
void tell_copy(Arena *arena, LLVMBuilderRef b, LLVMValueRef copy, LLVMValueRef original,
               LLVMValueRef count);
/* How many wrappers a request's function may come through. */
enum { WRAPPER_DEPTH = 4 };
/* Inlines a function whose request depends on its parameters. */
void inline_wrapper(Arena *arena, LLVMValueRef wrapper);
/* Has a request whose function no caller names stop the program. */
void leave_unbound(Arena *arena, LLVMValueRef request);
/* Removes a request that has been refused. */
void drop_call(LLVMValueRef call);
/* Runs these function passes whatever the -O level. */
void clean_up_function(LLVMValueRef function, const char *passes);

/* A field, variable or global that cannot hold a derivative. */
typedef struct {
  const char *name, *declared; /* "file:line:column", or empty. */
  bool lenient;                /* As in Enzyme, a store to it drops the derivative unasked. */
  bool passed;                 /* To a function. */
} Place;

bool read_function_annotations(Arena *arena, LLVMModuleRef program);
void mark_places(Arena *arena, LLVMModuleRef part);
void remove_annotations(Arena *arena, LLVMModuleRef module);
/* The variables with this annotation. */
LlvmValues annotated(Arena *arena, LLVMModuleRef module, const char *text);
/* Removes the lists that keep functions alive, leaving the annotations of variables. */
void keep_own_annotations(Arena *arena, LLVMModuleRef module);
bool apply_address_spaces(Arena *arena, LLVMModuleRef module);
bool is_marked_place(LLVMValueRef address);
LLVMValueRef build_no_diff(Arena *arena, LLVMValueRef before, LLVMValueRef address, Place place);
/* For code whose variables have become values. */
void keep_doubtful_stores(Arena *arena, LLVMModuleRef part);
/* Those through which it stores floats, as the text of an attribute. */
const char *written_parameters(Arena *arena, LLVMValueRef function);
/* After inlining, brings back the loads of what was stored through a constant argument. */
void restore_forwarded_loads(Arena *arena, LLVMModuleRef part);
void release_kept_access(LLVMValueRef instruction);
bool define_ignore_functions(Arena *arena, LLVMModuleRef program);
/* Replaces the calls of __enzyme_virtualreverse and __enzyme_iter. */
bool define_helpers(Arena *arena, LLVMModuleRef program);
/* Notes that a function has the derivative of one of libm's, as enzyme_function_like says. */
bool note_likeness(Arena *arena, LLVMValueRef function, const char *name);
void apply_likenesses(Arena *arena, LLVMModuleRef part);
/* The text of a C string in a global; empty for another value. */
const char *string_of(LLVMValueRef global);
void mute_regions(Arena *arena, LLVMModuleRef part);

/* The symbols in a global whose name contains `key`; none for another global. */
LlvmValues registered(Arena *arena, LLVMValueRef global, const char *key);
/* Notes the functions that have rules or no derivative, and refuses other registrations. */
bool read_registrations(Arena *arena, LLVMModuleRef program);
/* Adds a function of a fixed form for each rule, and a global that keeps them. */
bool adapt_rules(Arena *arena, LLVMModuleRef part);
/* Replaces the calls of functions that have rules by calls that stand for ad.custom. */
void call_rules(Arena *arena, LLVMModuleRef part);

/* The name of the variable that lives at, or is, this value; null without debug info. */
const char *variable_name(Arena *arena, LLVMValueRef value);
/* "file:line:column". */
const char *place_of(Arena *arena, LLVMValueRef instruction);

/* The stack variable that clang stores a parameter in, or null. */
LLVMValueRef parameter_home(LLVMValueRef parameter);
/* The layouts behind a function's pointer parameters, as analysis/memory/seeds.c reads them. */
const char *describe_parameters(Arena *arena, LLVMValueRef function);
/* Whether its debug type makes it a Fortran array that is passed by descriptor. */
bool is_descriptor_parameter(Arena *arena, LLVMValueRef parameter);
/* What debug types say of a Fortran procedure's parameter. */
typedef struct {
  uint64_t kind; /* The bytes of a real; 0 for any other type, and for one passed by value. */
  uint64_t rank, count; /* Each is 0 where it is not a constant. */
  bool by_descriptor, is_allocatable;
} Dummy;
Dummy describe_dummy(Arena *arena, LLVMValueRef parameter);
/* Whether the first parameter is where a function of an array leaves that. */
bool has_array_result(LLVMValueRef procedure);

/* Follows each pointer that a debug record describes by a call that stands for ad.typed. */
void mark_typed_pointers(Arena *arena, LLVMModuleRef module);

/* Puts a debug label at the start of each line. */
void mark_lines(LLVMModuleRef part);
/* Leaves line tables, which also number the instructions. */
void set_origins_aside(Arena *arena, LLVMModuleRef part, Origins *origins);

/* The kinds of indirect calls that the code to differentiate has. It grows as more code is reached.
 */
typedef struct {
  Map hierarchy;        /* From note_virtual_calls. */
  Map slots;            /* Of the virtual calls. */
  Map plain, unclassed; /* The types of the calls that are not virtual, and that may be. */
  bool grew;
} CallKinds;

/* A function that an indirect call might reach. */
typedef struct {
  LLVMValueRef function;
  bool anywhere; /* Else its address is only in C++ virtual tables, at these byte offsets: */
  Ints offsets;
} CallTarget;
typedef struct {
  VEC(CallTarget) by_type;
  Map by_slot; /* -> LlvmValues */
  LlvmValues all;
} CallTargets;

/* True if the module has a new kind. */
bool add_call_kinds(Arena *arena, LLVMModuleRef module, CallKinds *kinds);
CallTargets find_call_targets(Arena *arena, LLVMModuleRef module, CallKinds *kinds);
LlvmValues targets_of(Arena *arena, CallTargets targets, LLVMValueRef call);
/* Turns each indirect call into a choice among direct ones; true if there was any. */
bool promote_calls(Arena *arena, LLVMModuleRef module, CallTargets targets);
/* Does that for a call with many targets. `dispatchers` keeps the functions that it makes. */
void dispatch_call(Arena *arena, LLVMValueRef call, LlvmValues targets, const char *failure,
                   Map *dispatchers);

/* Makes branches of the exceptions that the part catches or cleans up after. What has to unwind for
 * that goes into `program`, and is listed among its locals. */
void expose_exceptions(Arena *arena, LLVMModuleRef part, CallTargets targets, LLVMModuleRef program,
                       Extraction *extraction);
bool catches_and_resumes(Arena *arena, LLVMValueRef call);
void list_variable_arguments(Arena *arena, LLVMModuleRef part);
/* Replaces the constrained intrinsics of -frounding-math and its kin by plain arithmetic. */
void relax_strict_floats(Arena *arena, LLVMModuleRef part);
/* Has each call of an ifunc ask its resolver. */
void call_resolvers(Arena *arena, LLVMModuleRef part);
bool split_coroutines(LLVMModuleRef program);
/* Makes ordinary functions of the internal procedures that Fortran passes as arguments. */
void remove_trampolines(Arena *arena, LLVMModuleRef part);
bool is_descriptor_type(LLVMTypeRef type);
/* Gives the models of flang's runtime what they need, which stays until it is released. */
void prepare_fortran(Arena *arena, LLVMModuleRef part);
void bind_procedures(Arena *arena, LLVMModuleRef part);
void release_dispatchers(LLVMModuleRef part);
/* Whether the part's threads can each run to its end when it is started. */
bool threads_run_in_turn(Arena *arena, LLVMModuleRef part);
void note_thread_calls(Arena *arena, LLVMModuleRef part);

/* One of the functions behind adlir.h's ad_detach. */
bool is_detach_function(const char *name);
LLVMValueRef build_detach(LLVMBuilderRef builder, LLVMModuleRef module, LLVMValueRef value);
/* Detaches `(x + 2^52) - 2^52`, which rounds x. */
void detach_rounding(Arena *arena, LLVMModuleRef module);
/* Gives bodies to the library functions that the models in lib/models stand in for. */
bool apply_models(Arena *arena, LLVMModuleRef part, LLVMModuleRef program);
/* Puts a call of its model before each call of one of Eigen's general products. */
void describe_eigen_products(Arena *arena, LLVMModuleRef part);
void rewrite_simd_intrinsics(Arena *arena, LLVMModuleRef module);
void widen_shuffles(Arena *arena, LLVMModuleRef module);
/* For scalar code. */
void rewrite_sign_bits(Arena *arena, LLVMModuleRef module);
void load_unions_as_bits(Arena *arena, LLVMModuleRef module);
void join_halves(Arena *arena, LLVMModuleRef module);
bool check_limits(LLVMModuleRef part);
/* For loops that have not been rotated. */
void bound_narrow_counters(Arena *arena, LLVMModuleRef part);
/* Inlines the middle-sized functions that call no others; false if there were none. */
bool inline_leaves(Arena *arena, LLVMModuleRef part);
bool may_inline(Arena *arena, LLVMValueRef call, LLVMValueRef callee);
/* Both give whether they have found anything. The second only marks the loops for LLVM. */
bool inline_elements(Arena *arena, LLVMModuleRef part);
bool unroll_elements(Arena *arena, LLVMModuleRef part);
/* Leaves out the bodies that cannot be imported. */
void hide_obstacles(Arena *arena, LLVMModuleRef part);
/* Inlines and cleans up, which resolves many indirect calls. */
bool inline_part(Arena *arena, LLVMModuleRef part, LLVMTargetMachineRef machine);
/* Goes on from there, and leaves loops in the form that raising expects. */
/* For a user who `steps` through the code, elements keep their loops and their calls. */
bool simplify_part(Arena *arena, LLVMModuleRef part, LLVMTargetMachineRef machine,
                   CallTargets call_targets, bool steps);

/* These note which variables a function without a body may use: one of a library's through
 * callbacks, and one of the program's own before its body is left out. */
void note_callback_uses(Arena *arena, LLVMModuleRef module);
void note_own_uses(Arena *arena, LLVMValueRef function);
