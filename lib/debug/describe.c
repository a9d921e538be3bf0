/* Gives every function of an exported module a subprogram, and every instruction a location. */
#include "debug/describer.h"

typedef VEC(Subject) Subjects;

static void read_sites(Describer *d, Sites sites) {
  EACH_OF (one, all_instructions(d->arena, d->module)) {
    unsigned number = LLVMInstructionGetDebugLoc(one) ? LLVMGetDebugLocLine(one) : 0;
    if (number && number <= (unsigned)sites.count)
      map_put(d->arena, &d->sites, one, &sites.items[number - 1]);
  }
  for (int i = 0; i < sites.count; i++)
    if (sites.items[i].function && LLVMGetNamedFunction(d->module, sites.items[i].function))
      map_put(d->arena, &d->sites, LLVMGetNamedFunction(d->module, sites.items[i].function),
              &sites.items[i]);
  LLVMStripModuleDebugInfo(d->module);
}

static Metadata outermost_function(Metadata location) {
  while (LLVMDILocationGetInlinedAt(location))
    location = LLVMDILocationGetInlinedAt(location);
  return bridge_subprogram_of(LLVMDILocationGetScope(location));
}

static Subject find_subject(Describer *d, LLVMValueRef function) {
  const Site *own = map_get(&d->sites, function);
  Subject s = {d, function, own ? *own : (Site){0}};
  EACH_OF (one, instructions_of(d->arena, function)) {
    const Site *site = map_get(&d->sites, one);
    if (site && site->lineage.origin >= 0 && !s.home)
      s.home = outermost_function(d->origins->locations.items[site->lineage.origin]);
    if (site && !s.site.file)
      s.site = *site;
  }
  if (s.home) {
    s.file = bridge_debug_node(s.home).file;
    s.site.line = bridge_debug_node(s.home).line;
  }
  return s;
}

static void share_position(Describer *d, Subject *caller, Map *subjects, Subjects *placed) {
  EACH_OF (one, instructions_of(d->arena, caller->function)) {
    Subject *callee = is_call(one) ? map_get(subjects, LLVMGetCalledValue(one)) : NULL;
    if (!callee || callee->file)
      continue;
    callee->file = caller->file;
    callee->site.line = caller->site.line;
    PUSH(d->arena, *placed, *callee);
  }
}

static const Subject *first_users_function(Describer *d, const Subject *start,
                                           const Map *subjects) {
  Map seen = {0};
  map_add(d->arena, &seen, start);
  EACH (entry, seen.entries) {
    const Subject *s = entry.value;
    if (s->home)
      return s;
    EACH_OF (one, instructions_of(d->arena, s->function))
      if (is_call(one) && map_get(subjects, LLVMGetCalledValue(one)))
        map_add(d->arena, &seen, map_get(subjects, LLVMGetCalledValue(one)));
  }
  return NULL;
}

/* At the request's line, the glue would add stops to a breakpoint there. It goes to the head of the
 * function that it leads to. */
static void place_glue(Describer *d, Subject *s, const Map *subjects) {
  const Subject *target = s->home ? NULL : first_users_function(d, s, subjects);
  if (!target)
    return;
  s->is_glue = true;
  s->file = target->file;
  s->site.line = target->site.line;
}

/* Glue that has no position takes its caller's, since a debugger steps over code without lines. */
static void place_subjects(Describer *d, Subjects all) {
  Map subjects = {0};
  Subjects placed = {0};
  for (Subject *s = all.items; s < all.items + all.count; s++)
    map_put(d->arena, &subjects, s->function, s);
  for (Subject *s = all.items; s < all.items + all.count; s++) {
    place_glue(d, s, &subjects);
    s->file = s->file || !s->site.file ? s->file : file_named(d, s->site.file);
    if (s->file)
      PUSH(d->arena, placed, *s);
  }
  EACH (caller, placed)
    share_position(d, &caller, &subjects, &placed);
  for (Subject *s = all.items; s < all.items + all.count; s++)
    s->file = s->file ? s->file : file_named(d, "<generated>");
}

static void create_unit(const Describer *d, Subjects subjects) {
  Metadata file = subjects.items[0].file;
  bool cxx = false;
  EACH (s, subjects) {
    cxx |= s.home && bridge_is_cxx(s.home);
    file = s.home ? s.file : file;
  }
  bridge_create_unit(d->builder, cxx, file, PRODUCER, d->options.optimized);
}

/* A reverse sweep ends at the head of its function, where the parameters' adjoints are complete. */
static Metadata locate_instruction(Subject *s, LLVMValueRef instruction, int *reversals) {
  const Site *site = map_get(&s->d->sites, instruction);
  if (site && site->lineage.reversals)
    *reversals = site->lineage.reversals;
  if (LLVMIsAReturnInst(instruction) && *reversals && s->home) {
    Frame *frame = own_frame(s, *reversals);
    return location_in(s, (Scope){frame->top, frame}, s->site.line);
  }
  return site && !(site->observer && site->observer->kind == SEE_TAPE) ? locate(s, site) : NULL;
}

static bool ends_prologue(LLVMValueRef instruction) {
  const char *callee = is_call(instruction) ? name_of(LLVMGetCalledValue(instruction)) : "llvm.";
  return LLVMIsATerminatorInst(instruction) ||
         !(starts_with(callee, "llvm.") || starts_with(callee, "__adlir_") ||
           starts_with(callee, "adlir.observe."));
}

/* An instruction without a line belongs to the one before it, and at first to the prologue. */
static void locate_block(Subject *s, LLVMBasicBlockRef block, Map *entered_from, int *reversals) {
  Metadata location = map_get(entered_from, block);
  bool prologue = block == LLVMGetFirstBasicBlock(s->function);
  for (LLVMValueRef one = LLVMGetFirstInstruction(block); one; one = LLVMGetNextInstruction(one)) {
    Metadata own =
        LLVMIsAAllocaInst(one) && prologue ? NULL : locate_instruction(s, one, reversals);
    location = own ? own : location;
    prologue = prologue && !own && !ends_prologue(one);
    if (!location && !prologue)
      location =
          LLVMDIBuilderCreateDebugLocation(s->d->context, s->site.line, 0, s->subprogram, NULL);
    LLVMInstructionSetDebugLoc(one, prologue ? prologue_location(s) : location);
  }
  LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
  for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
    map_put(s->d->arena, entered_from, LLVMGetSuccessor(last, i), location);
}

static void describe_function(Subject *s) {
  Describer *d = s->d;
  LLVMTypeRef returned = LLVMGetReturnType(LLVMGlobalGetValueType(s->function));
  /* LLVM returns a struct in other registers than a debugger would look in. */
  Metadata type =
      LLVMGetTypeKind(returned) == LLVMStructTypeKind ? NULL : describe_type(d, returned);
  s->subprogram = new_subprogram(d, readable_name(d->arena, name_of(s->function), s->home), s->file,
                                 s->site.line, type);
  LLVMSetSubprogram(s->function, s->subprogram);
  if (!d->options.optimized) /* gdb steps past only a prologue that sets one up. */
    set_note(s->function, "frame-pointer", "all");
  Map entered_from = {0};
  int reversals = 0;
  for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(s->function); block;
       block = LLVMGetNextBasicBlock(block))
    locate_block(s, block, &entered_from, &reversals);
  if (d->options.level > DEBUG_LINES && !is_device_module(d->module))
    describe_variables(s);
}

static void erase_observer_functions(const Describer *d) {
  EACH_OF (symbol, module_symbols(d->arena, d->module))
    if (starts_with(name_of(symbol), "adlir.observe.") && !LLVMGetFirstUse(symbol))
      LLVMDeleteFunction(symbol);
}

void describe_module(LLVMModuleRef module, Sites sites, const Origins *origins,
                     DebugOptions options) {
  Arena arena = {0};
  Describer d = {&arena, module, LLVMGetModuleContext(module), NULL, origins, options};
  read_sites(&d, sites);
  d.builder = LLVMCreateDIBuilder(module);
  Subjects subjects = {0};
  EACH_FUNCTION (function, module)
    if (!LLVMIsDeclaration(function))
      PUSH(&arena, subjects, find_subject(&d, function));
  if (subjects.count) {
    place_subjects(&d, subjects);
    create_unit(&d, subjects);
    for (int i = 0; i < subjects.count; i++)
      describe_function(&subjects.items[i]);
    LLVMDIBuilderFinalize(d.builder);
  }
  LLVMDisposeDIBuilder(d.builder);
  erase_observer_functions(&d);
  arena_free(&arena);
}
