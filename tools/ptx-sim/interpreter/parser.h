/* What the files that read PTX share. The first error ends the reading. */
#ifndef PTX_PARSER_H
#define PTX_PARSER_H

#include "module.h"

#include <setjmp.h>

typedef enum { TOKEN_END, TOKEN_WORD, TOKEN_NUMBER, TOKEN_STRING, TOKEN_SIGN } TokenKind;
typedef struct {
  TokenKind kind;
  const char *text;
  int line;
} Token;

/* A variable, a register, or with a count the registers `name0` to `name<count - 1>`. */
typedef struct {
  const char *name;
  Variable *variable;
  int first_register, count, bits;
} Binding;

typedef struct {
  Module *module;
  Arena *arena;
  const char *cursor;
  int cursor_line;
  int line; /* Of the last token taken. */
  Token token;
  Function *function;
  VEC(Binding) bindings;
  VEC(Label *) labels;
  jmp_buf escape;
} Parser;

/* tokens.c */
_Noreturn void refuse(Parser *parser, const char *pattern, ...)
    __attribute__((format(printf, 2, 3)));
Token take_token(Parser *parser);
bool next_is(const Parser *parser, const char *text);
bool take_if(Parser *parser, const char *text);
void expect(Parser *parser, const char *text);
const char *expect_word(Parser *parser);
uint64_t expect_count(Parser *parser);
void skip_past(Parser *parser, const char *text);
void skip_line(Parser *parser);

/* operands.c */
Operand parse_literal(Parser *parser);
uint64_t literal_as(Operand literal, Type type);
Operand parse_operand(Parser *parser);
Operand operand_named(Parser *parser, const char *name);
Label *label_named(Parser *parser, const char *name);
const Binding *find_binding(const Parser *parser, const char *name);

/* instructions.c */
Type type_named(const char *name);
Space space_named(const char *name);
Instruction decode_instruction(Parser *parser, const char *spelling);
void parse_instruction(Parser *parser, const Operand *guard, const char *spelling);

/* variables.c */
void parse_registers(Parser *parser);
void parse_variable(Parser *parser, Space space, bool external);

/* functions.c */
void parse_function(Parser *parser, bool is_kernel);

/* link.c */
void link_module(Parser *parser);

#endif
