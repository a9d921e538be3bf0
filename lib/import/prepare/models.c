/* Library functions that return through pointers, move data or call back have no row in a table.
 * They get a body instead, from lib/models, and are differentiated like the user's. */
#include "import/internal.h"
#include "ir/tables.h"

#include <fnmatch.h>
#include <string.h>

static const char prefix[] = "adlir_model_";
static const char rust_realloc[] = "14___rust_realloc";

/* llvm.frexp and llvm.modf give two results where the C functions write one through a pointer. */
static void call_with_pointer(LLVMValueRef call, LLVMValueRef model) {
  LLVMValueRef entry = LLVMGetFirstInstruction(LLVMGetFirstBasicBlock(function_of(call)));
  LLVMTypeRef second = LLVMStructGetTypeAtIndex(LLVMTypeOf(call), 1);
  LLVMBuilderRef b = llvm_builder_before(entry);
  LLVMValueRef arguments[] = {LLVMGetOperand(call, 0), LLVMBuildAlloca(b, second, "")};
  LLVMDisposeBuilder(b);
  b = llvm_builder_before(call);
  LLVMValueRef first = LLVMBuildCall2(b, LLVMGlobalGetValueType(model), model, arguments, 2, "");
  LLVMValueRef pair = LLVMBuildInsertValue(b, LLVMGetPoison(LLVMTypeOf(call)), first, 0, "");
  pair = LLVMBuildInsertValue(b, pair, LLVMBuildLoad2(b, second, arguments[1], ""), 1, "");
  LLVMDisposeBuilder(b);
  replace_instruction(call, pair);
}

static const char *modelled_name(Arena *arena, const char *name) {
  if (starts_with(name, "__nv_"))
    return name + strlen("__nv_");
  if (ends_with(name, rust_realloc))
    return "rust_realloc";
  if (!starts_with(name, "llvm."))
    return name;
  const char *stem = name + strlen("llvm."), *type = stem + strcspn(stem, ".");
  if (!starts_with(type, ".f32") && !starts_with(type, ".f64") && !starts_with(type, ".f80"))
    return name;
  return format(arena, "pair_%.*s%s", (int)(type - stem), stem,
                starts_with(type, ".f32")   ? "f"
                : starts_with(type, ".f80") ? "l"
                                            : "");
}

static LLVMValueRef model_of(Arena *arena, LLVMModuleRef module, LLVMValueRef function) {
  if (get_note(arena, function, NOTE_RULES) || get_note(arena, function, NOTE_NO_DIFF))
    return NULL;
  const char *name = modelled_name(arena, name_of(function));
  return LLVMGetNamedFunction(module, format(arena, "%s%s", prefix, name));
}

static LLVMValueRef find_model(Arena *arena, LLVMModuleRef module, LLVMValueRef function) {
  return LLVMIsDeclaration(function) ? model_of(arena, module, function) : NULL;
}

/* Rust's allocator functions have the compiler's version in their names. */
static void name_rust_function(Arena *arena, LLVMValueRef sibling, const char *placeholder,
                               const char *ending) {
  LLVMModuleRef module = LLVMGetGlobalParent(sibling);
  int stem = (int)(strlen(name_of(sibling)) - strlen(rust_realloc));
  const char *name = format(arena, "%.*s%s", stem, name_of(sibling), ending);
  LLVMValueRef unnamed = LLVMGetNamedFunction(module, placeholder);
  if (unnamed)
    LLVMReplaceAllUsesWith(unnamed, LLVMGetOrInsertFunction(module, name, strlen(name),
                                                            LLVMGlobalGetValueType(unnamed)));
}

/* A Fortran routine gets the lengths of its strings last, which its model has no use for. From C,
 * it may be declared to return an integer. */
static bool fits_model(LLVMValueRef call, LlvmValues arguments, LLVMValueRef model) {
  bool fortran = ends_with(name_of(model), "_");
  int count = (int)LLVMCountParams(model);
  bool fits = (fortran ? arguments.count >= count : arguments.count == count) &&
              (LLVMTypeOf(call) == result_type(model) || (fortran && !LLVMGetFirstUse(call)));
  EACH (argument, arguments)
    fits = fits && (argument_at < count ? LLVMTypeOf(argument) ==
                                              LLVMTypeOf(LLVMGetParam(model, (unsigned)argument_at))
                                        : is_kind(LLVMTypeOf(argument), LLVMIntegerTypeKind));
  return fits;
}

/* LDC passes a slice as one struct where clang passes its two members. */
static void call_with_members(Arena *arena, LLVMValueRef call, LLVMValueRef model) {
  LLVMTypeRef type = LLVMGlobalGetValueType(model);
  LLVMBuilderRef b = llvm_builder_before(call);
  LlvmValues given = call_arguments(arena, call), members = {0};
  EACH (argument, given) {
    LLVMTypeRef own = LLVMTypeOf(argument);
    bool whole = LLVMGetTypeKind(own) != LLVMStructTypeKind;
    for (unsigned i = 0; i < (whole ? 1 : LLVMCountStructElementTypes(own)); i++)
      PUSH(arena, members, whole ? argument : LLVMBuildExtractValue(b, argument, i, ""));
  }
  if (fits_model(call, members, model)) {
    LLVMValueRef direct = LLVMBuildCall2(b, type, model, members.items, LLVMCountParams(model), "");
    if (LLVMGetFirstUse(call))
      LLVMReplaceAllUsesWith(call, direct);
    LLVMInstructionEraseFromParent(call);
  }
  LLVMDisposeBuilder(b);
}

static void use_model(Arena *arena, LLVMValueRef function, LLVMValueRef model) {
  if (ends_with(name_of(function), rust_realloc)) {
    name_rust_function(arena, function, "adlir_rust_alloc", "12___rust_alloc");
    name_rust_function(arena, function, "adlir_rust_dealloc", "14___rust_dealloc");
  }
  EACH_OF (call, direct_calls(arena, function)) {
    if (LLVMGetIntrinsicID(function))
      call_with_pointer(call, model);
    else if (!starts_with(name_of(function_of(call)), prefix))
      call_with_members(arena, LLVMIsAInvokeInst(call) ? bridge_invoke_to_call(call) : call, model);
  }
}

/* An allocator, for one, is known by its effect even where the program supplies its own. A mangled
 * name is that of a library's function, whose model holds even where a header gives it a body. */
static void forget_known_bodies(Arena *arena, LLVMModuleRef models, LLVMModuleRef part) {
  EACH_FUNCTION (function, part) {
    if (LLVMIsDeclaration(function))
      continue;
    const Effect *effect = effect_named(name_of(function));
    bool mangled = starts_with(name_of(function), "_Z") || starts_with(name_of(function), "_R");
    if ((effect && effect->overrides) || (mangled && model_of(arena, models, function)))
      bridge_delete_body(function);
  }
}

/* Only these are read and linked, with what they use. Gives whether the part needs any. */
static bool choose_models(Arena *arena, LLVMModuleRef models, LLVMModuleRef part) {
  Map chosen = {0};
  EACH_FUNCTION (function, part)
    if (find_model(arena, models, function))
      map_add(arena, &chosen, find_model(arena, models, function));
  EACH_FUNCTION (model, models)
    if (starts_with(name_of(model), prefix) && !map_get(&chosen, model) &&
        !LLVMGetNamedFunction(models, name_of(model) + strlen(prefix)))
      LLVMSetLinkage(model, LLVMInternalLinkage);
  return chosen.entries.count;
}

/* LLVM takes two objects of unknown size to perhaps have one address. Open MPI's handles are such
 * objects, and its models have to tell them apart. */
static void give_sizes(Arena *arena, LLVMModuleRef models, LLVMModuleRef part) {
  EACH_GLOBAL (known, models) {
    LLVMValueRef own = LLVMGetNamedGlobal(part, name_of(known));
    if (!own || LLVMTypeIsSized(LLVMGlobalGetValueType(own)))
      continue;
    LLVMValueRef sized = LLVMAddGlobal(part, LLVMGlobalGetValueType(known), "");
    LLVMReplaceAllUsesWith(own, sized);
    LLVMDeleteGlobal(own);
    rename_value(sized, format(arena, "%s", name_of(known)));
  }
}

static void drop_models(Arena *arena, LLVMModuleRef models, const char *pattern) {
  pattern = format(arena, "%s%s", prefix, pattern);
  EACH_FUNCTION (model, models)
    if (fnmatch(pattern, name_of(model), 0) == 0) {
      rename_value(model, "");
      LLVMSetLinkage(model, LLVMInternalLinkage);
    }
}

static const char mpich_prefix[] = "adlir_model_mpich_";

/* MPICH's handles are integers, and its mpif.h has a common block of its own. */
static bool uses_mpich(Arena *arena, LLVMModuleRef models, LLVMModuleRef program) {
  EACH_FUNCTION (function, program) {
    const char *name = name_of(function);
    if (!starts_with(name, "MPI_"))
      continue;
    LLVMValueRef own = LLVMGetNamedFunction(models, format(arena, "%s%s", mpich_prefix, name));
    LLVMValueRef other = LLVMGetNamedFunction(models, format(arena, "%s%s", prefix, name));
    if (own && LLVMGlobalGetValueType(own) != LLVMGlobalGetValueType(other))
      return LLVMGlobalGetValueType(own) == LLVMGlobalGetValueType(function);
  }
  return LLVMGetNamedGlobal(program, "mpipriv1_");
}

static void choose_mpich(Arena *arena, LLVMModuleRef models) {
  drop_models(arena, models, "MPI_*");
  drop_models(arena, models, "mpi_*");
  EACH_FUNCTION (model, models)
    if (starts_with(name_of(model), mpich_prefix))
      rename_value(model, format(arena, "%s%s", prefix, name_of(model) + strlen(mpich_prefix)));
}

bool apply_models(Arena *arena, LLVMModuleRef part, LLVMModuleRef program) {
  const char *file = is_device_module(part) ? "lib/adlir/models-device.bc" : "lib/adlir/models.bc";
  Source source = {installed_path(arena, file)};
  source.data = read_input(arena, source.name, &source.size);
  LLVMModuleRef models =
      source.data ? skim_trusted_module(LLVMGetModuleContext(part), source) : NULL;
  if (!models)
    return source.data && complain("cannot read '%s'", source.name);
  /* The models of lgamma only add the store to signgam, which is state that a loop would have to
   * keep. A program that never names the variable is better served by the rule. */
  if (!LLVMGetNamedGlobal(program, "signgam")) {
    drop_models(arena, models, "lgamma");
    drop_models(arena, models, "lgamma[fl]");
  }
  if (!threads_run_in_turn(arena, part)) {
    drop_models(arena, models, "pthread_*");
    drop_models(arena, models, "_ZNSt6thread*");
  }
  if (uses_mpich(arena, models, program))
    choose_mpich(arena, models);
  forget_known_bodies(arena, models, part);
  if (!choose_models(arena, models, part)) {
    LLVMDisposeModule(models);
    return true;
  }
  give_sizes(arena, models, part);
  if (!link_library(part, models))
    return false;
  EACH_FUNCTION (function, part) {
    LLVMValueRef model = find_model(arena, part, function);
    if (model)
      use_model(arena, function, model);
    if (starts_with(name_of(function), prefix))
      LLVMSetLinkage(function, LLVMInternalLinkage);
  }
  return true;
}
