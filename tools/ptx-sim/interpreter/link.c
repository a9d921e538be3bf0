/* Binds the functions that the driver supplies, and finds each kernel's shared memory. */
#include "machine.h"
#include "parser.h"

static void bind_builtin(Function *function) {
  const Builtin *builtin = function->is_defined ? NULL : find_builtin(function->name);
  if (builtin && builtin->parameter_count == function->parameter_count)
    function->builtin = builtin;
}

static void check_callees(Parser *parser, const Function *function) {
  EACH (callee, function->mentioned)
    if (!callee->is_defined && !callee->builtin)
      refuse(parser, "unresolved extern function '%s'", callee->name);
}

static bool reaches(const Function *function, const Variable *variable, bool *visited,
                    uint64_t first_address) {
  if (visited[function->address - first_address])
    return false;
  visited[function->address - first_address] = true;
  EACH (named, function->shared)
    if (named == variable)
      return true;
  EACH (callee, function->mentioned)
    if (reaches(callee, variable, visited, first_address))
      return true;
  return false;
}

static void gather_shared(Parser *parser, Function *kernel) {
  const Module *module = parser->module;
  Variables used = {0};
  EACH (variable, module->variables) {
    if (variable->space != SHARED || variable->dynamic)
      continue;
    bool *visited = NEW_ARRAY(parser->arena, bool, module->functions.count);
    if (reaches(kernel, variable, visited, module->functions.items[0]->address)) {
      PUSH(parser->arena, used, variable);
      kernel->shared_bytes += variable->size;
    }
  }
  kernel->shared = used;
  if (kernel->shared_bytes > SHARED_LIMIT)
    refuse(parser, "uses %lu bytes of shared memory; the limit is %d", kernel->shared_bytes,
           SHARED_LIMIT);
  kernel->dynamic_shared_limit = SHARED_LIMIT - kernel->shared_bytes;
}

void link_module(Parser *parser) {
  EACH (function, parser->module->functions)
    bind_builtin(function);
  EACH (function, parser->module->functions) {
    parser->function = function;
    parser->line = function->line;
    check_callees(parser, function);
    if (function->is_kernel)
      gather_shared(parser, function);
  }
}
