#include "library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *advice_for(const char *problem) {
  static const char *const providers[][2] = {{"libMLIR.so", "install the package libmlir-22"},
                                             {"libLLVM.so", "install the package libllvm22"}};
  for (size_t i = 0; i < sizeof providers / sizeof *providers; i++)
    if (strstr(problem, providers[i][0]))
      return providers[i][1];
  return "install Adlir again, and keep its folders bin and lib side by side";
}

void *library_symbol(const char *name) {
  void *library = dlopen("$ORIGIN/../lib/libadlir.so", RTLD_LAZY | RTLD_GLOBAL);
  void *symbol = library ? dlsym(library, name) : NULL;
  if (symbol)
    return symbol;
  const char *problem = dlerror();
  fprintf(stderr, "adlir: error: %s: %s\n", problem, advice_for(problem));
  exit(1);
}
