#include "ir/report.h"

#include "ir/languages.h"
#include "support/system.h"

#include <string.h>

#include <mlir-c/Diagnostics.h>
#include <stdio.h>

void report_with_notes(Ir *ir, Location location, const char *text, Notes notes) {
  ir->failed = true;
  const char *key = format(ir->arena, "%s %s", position_text(ir, location), text);
  if (map_add(ir->arena, &ir->reported, intern(ir, text_ref(key))))
    bridge_emit_error(location, text, notes.items, (size_t)notes.count);
}

void report(Ir *ir, Op op, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  const char *text = format_list(ir->arena, pattern, arguments);
  va_end(arguments);
  report_with_notes(ir, location_of(op), text, (Notes){0});
}

static const char *file_of(Location position) {
  return mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(position)).data;
}

const char *advice_at(const Ir *ir, Location location, const char *text) {
  Location position = source_position(location);
  return position.ptr ? in_language_of(ir->arena, file_of(position), text) : text;
}

void ask_for_remarks(Ir *ir) { set_mark(ir->module, MARK_REPORT); }

static void print_once(Ir *ir, Op op, const char *severity, const char *text) {
  const char *line = format(ir->arena, "%s: %s: %s", position_text(ir, location_of(op)), severity,
                            advice_at(ir, location_of(op), text));
  if (map_add(ir->arena, &ir->reported, intern(ir, text_ref(line))))
    fprintf(stderr, "%s\n", line);
}

void remark(Ir *ir, Op op, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  if (has_attr(ir->module, MARK_REPORT) && source_position(location_of(op)).ptr)
    print_once(ir, op, "remark", format_list(ir->arena, pattern, arguments));
  va_end(arguments);
}

void warn(Ir *ir, Op op, const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  print_once(ir, op, "warning", format_list(ir->arena, pattern, arguments));
  va_end(arguments);
}

static bool is_users(Location position) {
  return position.ptr && mlirLocationFileLineColRangeGetStartLine(position) > 0 &&
         !is_library_file(file_of(position));
}

Location source_position(Location location) {
  if (mlirLocationIsAFileLineColRange(location))
    return location;
  if (mlirLocationIsAName(location))
    return source_position(mlirLocationNameGetChildLoc(location));
  Arena arena = {0};
  VEC(Location) parts = {0};
  if (mlirLocationIsACallSite(location)) {
    PUSH(&arena, parts, mlirLocationCallSiteGetCallee(location));
    PUSH(&arena, parts, mlirLocationCallSiteGetCaller(location));
  } else if (mlirLocationIsAFused(location)) {
    parts.count = (int)mlirLocationFusedGetNumLocations(location);
    parts.items = NEW_ARRAY(&arena, Location, parts.count);
    mlirLocationFusedGetLocations(location, parts.items);
  }
  Location best = {0};
  EACH (part, parts) {
    Location position = is_users(best) ? best : source_position(part);
    if (IS_NULL(best) || is_users(position))
      best = position;
  }
  arena_free(&arena);
  return best;
}

bool has_line(Location location) {
  Location position = source_position(location);
  return position.ptr && mlirLocationFileLineColRangeGetStartLine(position) > 0;
}

Locations user_positions(Arena *arena, Location location) {
  Locations positions = {0};
  while (mlirLocationIsAName(location))
    location = mlirLocationNameGetChildLoc(location);
  if (mlirLocationIsACallSite(location)) {
    positions = user_positions(arena, mlirLocationCallSiteGetCallee(location));
    Locations callers = user_positions(arena, mlirLocationCallSiteGetCaller(location));
    APPEND(arena, positions, callers);
  } else if (is_users(source_position(location))) {
    PUSH(arena, positions, source_position(location));
  }
  return positions;
}

Location call_chain(Location location) {
  Arena arena = {0};
  Locations positions = user_positions(&arena, location);
  Location chain = positions.count ? POP(positions) : source_position(location);
  EACH_REVERSED (position, positions)
    chain = mlirLocationCallSiteGet(position, chain);
  arena_free(&arena);
  return chain;
}

const char *position_text(const Ir *ir, Location location) {
  Location position = source_position(location);
  if (IS_NULL(position))
    return "<unknown>";
  return format(ir->arena, "%s:%d:%d", file_of(position),
                mlirLocationFileLineColRangeGetStartLine(position),
                mlirLocationFileLineColRangeGetStartColumn(position));
}

const char *source_line(const Ir *ir, Location location) {
  const char *text = position_text(ir, location), *colon = strrchr(text, ':');
  return intern(ir, mlirStringRefCreate(text, colon ? (size_t)(colon - text) : strlen(text)));
}

static void print_diagnostic(MlirDiagnostic diagnostic) {
  static const char *const severities[] = {"error", "warning", "note", "remark"};
  Arena arena = {0};
  Printer printer = {&arena};
  mlirDiagnosticPrint(diagnostic, print_piece, &printer);
  const char *text = printed_text(&printer);
  const char *severity = severities[mlirDiagnosticGetSeverity(diagnostic)];
  Location position = source_position(mlirDiagnosticGetLocation(diagnostic));
  if (position.ptr)
    print_located(file_of(position), (unsigned)mlirLocationFileLineColRangeGetStartLine(position),
                  (unsigned)mlirLocationFileLineColRangeGetStartColumn(position), severity, text);
  else
    print_located("adlir", 0, 0, severity, text);
  arena_free(&arena);
}

static MlirLogicalResult handle_diagnostic(MlirDiagnostic diagnostic, void *data) {
  (void)data;
  /* The importer warns of each attribute that it drops, which is not the user's concern. */
  if (mlirDiagnosticGetSeverity(diagnostic) == MlirDiagnosticError) {
    print_diagnostic(diagnostic);
    for (int i = 0; i < mlirDiagnosticGetNumNotes(diagnostic); i++)
      print_diagnostic(mlirDiagnosticGetNote(diagnostic, i));
  }
  return mlirLogicalResultSuccess();
}

void print_diagnostics(MlirContext context) {
  bridge_omit_ops_from_diagnostics(context);
  mlirContextAttachDiagnosticHandler(context, handle_diagnostic, NULL, NULL);
}
