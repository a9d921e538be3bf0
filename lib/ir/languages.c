#include "ir/languages.h"

#include <fnmatch.h>
#include <string.h>

bool is_library_file(const char *file) {
  static const char *const patterns[] = {"/usr/*",
                                         "*/lib/adlir/include/*",
                                         "/rustc/*",
                                         "/rust/deps/*",
                                         "library/*/src/*.rs",
                                         "*/.cargo/*.rs",
                                         "*/include/rust/src/*.rs",
                                         "*/share/adlir/rust/*.rs"};
  for (int i = 0; i < COUNT_OF(patterns); i++)
    if (fnmatch(patterns[i], file, 0) == 0)
      return true;
  return false;
}

static const struct {
  const char *files, *in_c, *instead;
} names[] = {
    {"*.rs", "ad_detach()", "adlir::detach()"},
    {"*.rs", "ad_no_diff()", "adlir::no_diff(|| ...)"},
    {"*.rs", "give it a rule", "give it a rule with adlir::rule!"},
    {"*.@([fF]?([0-9][0-9])|for)", "with ad-cc", "with ad-flang"},
    {"*.@([fF]?([0-9][0-9])|for)", "wrap the call in ad_no_diff()",
     "pass it values from ad_detach()"},
};

const char *in_language_of(Arena *arena, const char *file, const char *advice) {
  for (int i = 0; i < COUNT_OF(names); i++) {
    const char *found = strstr(advice, names[i].in_c);
    if (found && fnmatch(names[i].files, file, FNM_EXTMATCH) == 0)
      advice = format(arena, "%.*s%s%s", (int)(found - advice), advice, names[i].instead,
                      found + strlen(names[i].in_c));
  }
  return advice;
}
