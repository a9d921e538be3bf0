/* Decodes an instruction against the opcode tables. A suffix that an opcode's row does not list is
 * refused, so nothing runs with a part of its meaning left out. */
#include "machine.h"
#include "parser.h"

#include <string.h>

static const Opcode *const tables[] = {integer_opcodes, floating_opcodes, move_opcodes,
                                       access_opcodes,  control_opcodes,  warp_opcodes,
                                       barrier_opcodes};

static const char *const modifier_names[] = {
#define MODIFIER(name, text) text,
#include "modifiers.def"
};

Type type_named(const char *name) {
  static const struct {
    const char *name;
    int bits;
  } types[] = {{"b8", 8},   {"b16", 16}, {"b32", 32}, {"b64", 64}, {"u8", 8},   {"u16", 16},
               {"u32", 32}, {"u64", 64}, {"s8", 8},   {"s16", 16}, {"s32", 32}, {"s64", 64},
               {"f16", 16}, {"f32", 32}, {"f64", 64}, {"pred", 1}};
  for (int i = 0; i < COUNT_OF(types); i++)
    if (same_text(name, types[i].name))
      return (Type){*name, types[i].bits};
  if (same_text(name, "f16x2") || same_text(name, "bf16x2"))
    return (Type){'f', 16, *name == 'b', true};
  return same_text(name, "bf16") ? (Type){'f', 16, true} : (Type){0};
}

Space space_named(const char *name) {
  for (int space = SHARED; space < SPACE_COUNT; space++)
    if (same_text(name, space_name((Space)space)))
      return (Space)space;
  return GENERIC;
}

static bool lists(const char *words, const char *word) {
  size_t length = strlen(word);
  for (const char *at = words; length && (at = strstr(at, word)); at++)
    if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
      return true;
  return false;
}

static bool apply_suffix(Instruction *instruction, const char *suffix) {
  Type type = type_named(suffix);
  if (type.kind) {
    instruction->type = instruction->type.kind ? instruction->type : type;
    instruction->source_type = type;
    return strchr(instruction->opcode->types, type.kind) &&
           !(type.is_pair && instruction->opcode->execute);
  }
  if (space_named(suffix) != GENERIC)
    instruction->space = space_named(suffix);
  for (int i = 0; i < MODIFIER_COUNT; i++)
    instruction->modifiers[i] |= same_text(suffix, modifier_names[i]);
  return lists(instruction->opcode->suffixes, suffix);
}

static bool fits(Arena *arena, Instruction *instruction) {
  const char *rest = instruction->spelling + strlen(instruction->opcode->name);
  while (*rest == '.') {
    size_t length = strcspn(++rest, ".");
    if (!apply_suffix(instruction, arena_string(arena, rest, length)))
      return false;
    rest += length;
  }
  return !*rest && (instruction->type.kind || !*instruction->opcode->types);
}

Instruction decode_instruction(Parser *parser, const char *spelling) {
  for (int i = 0; i < COUNT_OF(tables); i++)
    for (const Opcode *opcode = tables[i]; opcode->name; opcode++) {
      if (!starts_with(spelling, opcode->name))
        continue;
      Instruction instruction = {opcode, spelling, parser->line};
      if (fits(parser->arena, &instruction))
        return instruction;
    }
  refuse(parser, "unknown opcode '%s'", spelling);
}

/* The letters of Opcode.operands. */
#define KIND(name) (1U << OPERAND_##name)
#define TARGETS (KIND(REGISTER) | KIND(SINK))
#define VALUES (KIND(REGISTER) | KIND(IMMEDIATE) | KIND(SPECIAL) | KIND(FRAME_VARIABLE))
static const struct {
  unsigned whole, parts;
} roles[] = {['d'] = {TARGETS},
             ['D'] = {TARGETS | KIND(VECTOR), TARGETS},
             ['p'] = {TARGETS | KIND(PAIR), TARGETS},
             ['v'] = {VALUES},
             ['V'] = {VALUES | KIND(VECTOR), VALUES},
             ['a'] = {KIND(ADDRESS), VALUES},
             ['L'] = {KIND(LIST), KIND(FRAME_VARIABLE)},
             ['l'] = {KIND(LABEL)}};

static void check_kind(Parser *parser, Operand operand, unsigned kinds, const char *spelling) {
  if (kinds >> operand.kind & 1)
    return;
  if (operand.kind == OPERAND_LABEL)
    refuse(parser, "unknown name '%s'", operand.label->name);
  refuse(parser, "'%s' has an operand of the wrong kind", spelling);
}

static void check_operands(Parser *parser, const Instruction *instruction) {
  const char *role = instruction->opcode->operands;
  EACH (operand, instruction->operands) {
    role += *role == '?';
    if (!*role)
      refuse(parser, "'%s' has too many operands", instruction->spelling);
    check_kind(parser, operand, roles[(int)*role].whole, instruction->spelling);
    EACH (part, operand.parts)
      check_kind(parser, part, roles[(int)*role].parts, instruction->spelling);
    role++;
  }
  if (*role && *role != '?')
    refuse(parser, "'%s' has too few operands", instruction->spelling);
}

/* Gives every call a list of results, a target and a list of arguments. */
static Operands complete_call(Arena *arena, Operands written) {
  Operands operands = {0};
  if (written.count && written.items[0].kind != OPERAND_LIST)
    PUSH(arena, operands, (Operand){OPERAND_LIST});
  APPEND(arena, operands, written);
  if (operands.count == 2)
    PUSH(arena, operands, (Operand){OPERAND_LIST});
  return operands;
}

static Operand parse_typed_operand(Parser *parser, Type type) {
  Operand operand = parse_operand(parser);
  if (operand.kind == OPERAND_IMMEDIATE)
    operand.value = literal_as(operand, type);
  for (int i = 0; i < operand.parts.count; i++)
    if (operand.parts.items[i].kind == OPERAND_IMMEDIATE)
      operand.parts.items[i].value = literal_as(operand.parts.items[i], type);
  return operand;
}

void parse_instruction(Parser *parser, const Operand *guard, const char *spelling) {
  Instruction instruction = decode_instruction(parser, spelling);
  if (guard)
    check_kind(parser, *guard, KIND(REGISTER), spelling);
  instruction.guard = guard;
  while (!take_if(parser, ";")) {
    if (instruction.operands.count)
      expect(parser, ",");
    PUSH(parser->arena, instruction.operands, parse_typed_operand(parser, instruction.source_type));
  }
  if (*instruction.opcode->operands == 'L')
    instruction.operands = complete_call(parser->arena, instruction.operands);
  check_operands(parser, &instruction);
  PUSH(parser->arena, parser->function->code, instruction);
}
