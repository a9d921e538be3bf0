/* Refuses what is too large or too deep before LLVM spends time on it. */
#include "support/limits.h"
#include "import/internal.h"
#include "support/flow_graph.h"

typedef VEC(LLVMBasicBlockRef) LlvmBlocks;

static FlowGraph graph_of(Arena *arena, LlvmBlocks blocks) {
  Map places = {0};
  FlowGraph graph = {0};
  for (int i = 0; i < blocks.count; i++)
    map_put(arena, &places, blocks.items[i], &blocks.items[i]);
  EACH (block, blocks) {
    FlowVertex vertex = {0};
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
      PUSH(arena, vertex.successors,
           (int)((LLVMBasicBlockRef *)map_get(&places, LLVMGetSuccessor(last, i)) - blocks.items));
    PUSH(arena, graph.vertices, vertex);
  }
  return graph;
}

static bool check_loop_depth(Arena *arena, LLVMValueRef function) {
  LlvmBlocks blocks = {.count = (int)LLVMCountBasicBlocks(function)};
  blocks.items = NEW_ARRAY(arena, LLVMBasicBlockRef, blocks.count);
  LLVMGetBasicBlocks(function, blocks.items);
  FlowGraph graph = graph_of(arena, blocks);
  int *depths = NEW_ARRAY(arena, int, blocks.count);
  if (!analyze_flow(arena, &graph))
    return true;
  EACH (at, graph.order) {
    FlowVertex vertex = graph.vertices.items[at];
    if (vertex.loop == at &&
        (depths[at] = 1 + (vertex.outer_loop < 0 ? 0 : depths[vertex.outer_loop])) > MAX_LOOP_DEPTH)
      return report_at(LLVMGetBasicBlockTerminator(blocks.items[at]),
                       "loops nest more than %d deep here [ad-too-large]", MAX_LOOP_DEPTH);
  }
  return true;
}

static bool check_function(LLVMValueRef function) {
  Arena arena = {0};
  LlvmValues instructions = instructions_of(&arena, function);
  bool within = instructions.count > MAX_FUNCTION_INSTRUCTIONS
                    ? report_at(LAST(instructions),
                                "'%s' has more than %d instructions; split it [ad-too-large]",
                                source_name(&arena, name_of(function)), MAX_FUNCTION_INSTRUCTIONS)
                    : check_loop_depth(&arena, function);
  arena_free(&arena);
  return within;
}

bool check_limits(LLVMModuleRef part) {
  bool within = true;
  EACH_FUNCTION (function, part)
    if (!LLVMIsDeclaration(function))
      within &= check_function(function);
  return within;
}
