#include "library.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

static const char *advice_for(const char *problem) {
  static const char *const providers[][2] = {{"libMLIR.so", "install the package libmlir-22"},
                                             {"libLLVM.so", "install the package libllvm22"}};
  for (size_t i = 0; i < sizeof providers / sizeof *providers; i++)
    if (strstr(problem, providers[i][0]))
      return providers[i][1];
  return "install Adlir again, and keep its folders bin and lib side by side";
}

/* The loader's $ORIGIN needs /proc, which a chroot may lack. */
static void *open_library(void) {
  char tool[PATH_MAX], path[PATH_MAX + sizeof "/lib/libadlir.so"];
  bool known = realpath((const char *)getauxval(AT_EXECFN), tool);
  snprintf(path, sizeof path, "%s/lib/libadlir.so", known ? dirname(dirname(tool)) : "$ORIGIN/..");
  return dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
}

void *library_symbol(const char *name) {
  void *library = open_library();
  void *symbol = library ? dlsym(library, name) : NULL;
  if (symbol)
    return symbol;
  const char *problem = dlerror();
  fprintf(stderr, "adlir: error: %s: %s\n", problem, advice_for(problem));
  exit(1);
}
