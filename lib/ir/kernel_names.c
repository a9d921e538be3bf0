#include "ir/kernel_names.h"

#include "ir/llvm.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char *mode_of(KernelOrder order) { return order.reverse ? "gradient" : "tangent"; }

KernelName parse_kernel_name(Arena *arena, const char *full_name) {
  char *rest = format(arena, "%s", full_name);
  KernelName name = {strsep(&rest, ":")};
  while (rest) {
    const char *mode = strsep(&rest, ":"), *activities = strsep(&rest, ":");
    int width = (int)strtol(mode + strcspn(mode, "0123456789"), NULL, 10);
    PUSH(arena, name.orders,
         (KernelOrder){starts_with(mode, "gradient"), width ? width : 1,
                       activities ? activities : ""});
  }
  return name;
}

const char *full_kernel_name(Arena *arena, KernelName name) {
  const char *text = name.entry;
  EACH (order, name.orders)
    text = format(arena, "%s:%s%s:%s", text, mode_of(order),
                  order.width > 1 ? format(arena, "%d", order.width) : "", order.activities);
  return text;
}

const char *short_kernel_name(Arena *arena, const char *full_name) {
  enum { LONGEST_STEM = 24 };
  KernelName name = parse_kernel_name(arena, full_name);
  const char *source = source_name(arena, name.entry);
  size_t length = strcspn(source, "(");
  char *stem = arena_string(arena, source, length < LONGEST_STEM ? length : LONGEST_STEM);
  for (char *at = stem; *at; at++)
    *at = (char)(isalnum((unsigned char)*at) ? *at : '_');
  EACH (order, name.orders)
    stem = format(arena, "%s_%s", stem, mode_of(order));
  return format(arena, "k_%s_%016" PRIx64, stem, hash_text(full_name));
}

const char *kernel_title(Arena *arena, const char *full_name) {
  KernelName name = parse_kernel_name(arena, full_name);
  const char *modes = "";
  EACH (order, name.orders)
    modes = format(arena, "%s%s%s", modes, *modes ? "'s " : " (its ", mode_of(order));
  return format(arena, "'%s'%s%s", source_name(arena, name.entry), modes, *modes ? ")" : "");
}

const char *image_name(const char *entry) {
  return ends_with(entry, CUDA_SUFFIX) ? "adlir.image" CUDA_SUFFIX : "adlir.image";
}

static KernelParameters add_order(Arena *arena, KernelParameters inner, KernelOrder order) {
  KernelParameters all = {0};
  int *places = NEW_ARRAY(arena, int, inner.count), sums = 0;
  EACH (parameter, inner) {
    char activity =
        (char)(parameter_at < (int)strlen(order.activities) ? order.activities[parameter_at] : 'c');
    places[parameter_at] = all.count;
    PUSH(arena, all, parameter);
    LAST(all).partner = parameter.partner < 0 ? -1 : places[parameter.partner];
    for (int lane = 0; activity == 'd' && lane < order.width; lane++)
      PUSH(arena, all, (KernelParameter){parameter.origin, places[parameter_at], order.reverse});
    sums += activity == 'o';
  }
  if (sums)
    PUSH(arena, all, (KernelParameter){-1, -1, true, sums});
  return all;
}

KernelParameters kernel_parameters(Arena *arena, KernelName name, int count) {
  KernelParameters all = {0};
  count = name.orders.count ? (int)strlen(name.orders.items[0].activities) : count;
  while (all.count < count) {
    KernelParameter own = {all.count, -1};
    PUSH(arena, all, own);
  }
  EACH (order, name.orders)
    all = add_order(arena, all, order);
  return all;
}
