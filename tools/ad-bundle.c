#include "adlir/bundle.h"

#include <stdio.h>
#include <string.h>

static const char usage[] = "Prepares programs for the Python package; see adlir/bundle.h.\n"
                            "usage: ad-bundle create OUTPUT DESCRIPTION INPUT...\n"
                            "       ad-bundle extend OUTPUT BUNDLE CLIENT\n";

int main(int argc, char **argv) {
  const char *action = argc > 1 ? argv[1] : "";
  if (argc > 4 && strcmp(action, "create") == 0)
    return !ad_bundle((const char *const *)argv + 4, argc - 4, argv[2], argv[3]);
  if (argc == 5 && strcmp(action, "extend") == 0)
    return !ad_extend_bundle(argv[3], argv[4], argv[2]);
  if (strcmp(action, "--version") == 0)
    return puts("Adlir " ADLIR_VERSION) < 0;
  bool asked = strcmp(action, "--help") == 0;
  return fputs(usage, asked ? stdout : stderr) < 0 || !asked;
}
