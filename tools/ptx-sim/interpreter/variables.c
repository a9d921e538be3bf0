/* Reads declarations of registers and variables, and gives the variables their memory. */
#include "parser.h"

#include <string.h>

enum { REGISTER_LIMIT = 1 << 24 };

static Type expect_type(Parser *parser) {
  const char *word = expect_word(parser);
  Type type = *word == '.' ? type_named(word + 1) : (Type){0};
  if (!type.kind)
    refuse(parser, "unknown type '%s'", word);
  return type;
}

void parse_registers(Parser *parser) {
  Type type = expect_type(parser);
  int *total = &parser->function->register_count;
  do {
    Binding binding = {expect_word(parser), .first_register = *total, .bits = type.bits};
    if (take_if(parser, "<")) {
      binding.count = (int)expect_count(parser);
      expect(parser, ">");
    }
    if (binding.count >= REGISTER_LIMIT - *total)
      refuse(parser, "too many registers");
    *total += binding.count ? binding.count : 1;
    PUSH(parser->arena, parser->bindings, binding);
  } while (take_if(parser, ","));
  expect(parser, ";");
}

/* What a pointer parameter promises of its target changes nothing that it does. */
static void skip_pointer_attributes(Parser *parser) {
  if (!take_if(parser, ".ptr"))
    return;
  if (*parser->token.text == '.' && space_named(parser->token.text + 1) != GENERIC)
    take_token(parser);
  if (take_if(parser, ".align"))
    expect_count(parser);
}

static void parse_extents(Parser *parser, Variable *variable, bool external) {
  while (take_if(parser, "[")) {
    variable->dynamic = external && variable->space == SHARED && next_is(parser, "]");
    variable->size *= variable->dynamic ? 0 : expect_count(parser);
    if (variable->size > UINT32_MAX)
      refuse(parser, "'%s' is too large", variable->name);
    expect(parser, "]");
  }
  if (external && !variable->dynamic)
    refuse(parser, "unresolved extern variable '%s'", variable->name);
}

static uint64_t parse_initial_address(Parser *parser) {
  bool generic = take_if(parser, "generic");
  if (generic)
    expect(parser, "(");
  const char *name = expect_word(parser);
  const Binding *binding = find_binding(parser, name);
  Operand symbol = operand_named(parser, name);
  if (symbol.kind != OPERAND_IMMEDIATE)
    refuse(parser, "unknown name '%s'", name);
  if (generic)
    expect(parser, ")");
  if (generic && binding)
    symbol.value = generic_address(binding->variable->space, symbol.value);
  return symbol.value + (take_if(parser, "+") ? parse_literal(parser).value : 0);
}

/* `0xFF00(name)` is the second byte of an address. */
static uint64_t parse_initial_value(Parser *parser, Type type) {
  if (parser->token.kind == TOKEN_WORD)
    return parse_initial_address(parser);
  uint64_t value = literal_as(parse_literal(parser), type);
  if (!value || !take_if(parser, "("))
    return value;
  uint64_t address = parse_initial_address(parser);
  expect(parser, ")");
  return (address & value) >> __builtin_ctzll(value);
}

static void parse_initializer(Parser *parser, const Region *region, Type type) {
  bool braced = take_if(parser, "{");
  size_t offset = 0, size = (size_t)type.bits / 8;
  do {
    uint64_t value = parse_initial_value(parser, type);
    if (offset + size > region->size)
      refuse(parser, "'%s' has too many initial values", region->name);
    memcpy(region->data + offset, &value, size);
    offset += size;
  } while (braced && take_if(parser, ","));
  if (braced)
    expect(parser, "}");
}

static void place_in_device(Parser *parser, Variable *variable, Type type) {
  Region model = {variable->name, variable->space, OWNER_MODULE, variable->space == CONSTANT,
                  .size = variable->size};
  Region *region =
      add_region(regions_of_variable(parser->module, variable), model, variable->alignment);
  if (!region)
    refuse(parser, "no room for '%s'", variable->name);
  variable->address = region->address;
  PUSH(parser->arena, parser->module->variables, variable);
  memset(region->data, 0, region->size);
  if (take_if(parser, "="))
    parse_initializer(parser, region, type);
}

static void place_in_block(Parser *parser, Variable *variable) {
  Module *module = parser->module;
  variable->address = variable->dynamic ? module->dynamic_shared_address
                                        : reserve_addresses(&module->shared_addresses,
                                                            variable->size, variable->alignment);
  if (!variable->address)
    refuse(parser, "no room for '%s'", variable->name);
  PUSH(parser->arena, module->variables, variable);
}

static void place_in_frame(Parser *parser, Variable *variable) {
  Function *function = parser->function;
  if (!function)
    refuse(parser, "'%s' has to be inside a function", variable->name);
  variable->slot = function->variables.count;
  function->frame_bytes += variable->space == LOCAL ? variable->size : 0;
  PUSH(parser->arena, function->variables, variable);
}

void parse_variable(Parser *parser, Space space, bool external) {
  uint64_t alignment = take_if(parser, ".align") ? expect_count(parser) : 0;
  Type type = expect_type(parser);
  skip_pointer_attributes(parser);
  uint64_t size = ((uint64_t)type.bits + 7) / 8;
  Variable *variable = NEW(parser->arena, Variable);
  *variable = (Variable){expect_word(parser), space, size, alignment ? alignment : size};
  parse_extents(parser, variable, external);
  PUSH(parser->arena, parser->bindings, (Binding){variable->name, variable});
  if (space == GLOBAL || space == CONSTANT)
    place_in_device(parser, variable, type);
  else if (space == SHARED)
    place_in_block(parser, variable);
  else
    place_in_frame(parser, variable);
}
