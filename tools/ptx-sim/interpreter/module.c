/* Reads the top level of a module, and owns what comes of it. */
#include "parser.h"

#include <stdlib.h>

enum { DYNAMIC_SHARED_ALIGNMENT = 16 };

static void parse_target(Parser *parser) {
  const char *target = expect_word(parser);
  if (!starts_with(target, "sm_") || strtol(target + 3, NULL, 10) > COMPUTE_CAPABILITY)
    refuse(parser, "a device of sm_%d cannot run '%s'", COMPUTE_CAPABILITY, target);
  skip_line(parser);
}

static void parse_header(Parser *parser) {
  expect(parser, ".version");
  parse_literal(parser);
  expect(parser, ".target");
  parse_target(parser);
  expect(parser, ".address_size");
  expect(parser, "64");
}

static void parse_declaration(Parser *parser) {
  bool external = take_if(parser, ".extern");
  while (take_if(parser, ".visible") || take_if(parser, ".weak") || take_if(parser, ".common"))
    continue;
  const char *word = expect_word(parser);
  if (same_text(word, ".entry") || same_text(word, ".func")) {
    parse_function(parser, same_text(word, ".entry"));
    return;
  }
  if (*word != '.' || space_named(word + 1) == GENERIC)
    refuse(parser, "unknown directive '%s'", word);
  parse_variable(parser, space_named(word + 1), external);
  expect(parser, ";");
}

static void parse_module(Parser *parser) {
  if (setjmp(parser->escape))
    return;
  take_token(parser);
  parse_header(parser);
  while (parser->token.kind != TOKEN_END)
    if (take_if(parser, ".file"))
      skip_line(parser);
    else if (take_if(parser, ".section"))
      skip_past(parser, "}");
    else
      parse_declaration(parser);
  link_module(parser);
}

Module *load_module(Memory *memory, const char *text) {
  Arena arena = {0};
  Module *module = NEW(&arena, Module);
  *module = (Module){arena, memory, .shared_addresses = empty_regions(NULL, SHARED)};
  module->dynamic_shared_address = reserve_addresses(
      &module->shared_addresses, SHARED_LIMIT_ON_REQUEST, DYNAMIC_SHARED_ALIGNMENT);
  module->text = format(&module->arena, "%s", text);
  parse_module(&(Parser){module, &module->arena, text, 1});
  return module;
}

Regions *regions_of_variable(const Module *module, const Variable *variable) {
  return variable->space == GLOBAL ? &module->memory->global : &module->memory->constant;
}

void unload_module(Module *module) {
  EACH (variable, module->variables) {
    if (variable->space == SHARED)
      continue;
    Regions *regions = regions_of_variable(module, variable);
    remove_region(regions, region_starting_at(regions, variable->address));
  }
  Arena arena = module->arena;
  arena_free(&arena);
}

Function *find_function(const Module *module, const char *name) {
  EACH (function, module->functions)
    if (same_text(function->name, name))
      return function;
  return NULL;
}
