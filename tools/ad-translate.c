#include "library.h"

#include <getopt.h>
#include <stdio.h>

static const char usage[] =
    "usage: ad-translate TRANSLATION [options] [INPUT] [-o OUTPUT]\n"
    "\n"
    "Takes a program into Adlir's MLIR, or out of it. The translations and the options:\n"
    "\n"
    "  --import-llvm           LLVM IR or bitcode to MLIR, with requests as ad ops\n"
    "  --mlir-to-llvmir        MLIR, at any stage of the pipeline, to LLVM IR\n"
    "  --mlir-to-ptx           MLIR for a device, at any stage, to PTX\n"
    "\n"
    "  --mlir-print-debuginfo  Keep source positions in the imported MLIR\n"
    "  -g                      Give the LLVM IR or PTX debug info\n"
    "  --ad-listing=FILE       With -g: write the derivatives' IR there, and debug that\n"
    "  --ad-trap-nan           Stop at the first tangent or adjoint that is not finite\n"
    "  --libdevice=FILE        CUDA's libdevice.10.bc, where CUDA_PATH does not lead to it\n"
    "  --version               Print the version\n"
    "\n"
    "INPUT and OUTPUT are the standard streams unless given.\n";

static int refuse(const char *problem) {
  if (problem)
    fprintf(stderr, "ad-translate: error: %s\n", problem);
  fputs("See 'ad-translate --help'.\n", stderr);
  return 1;
}

int main(int argc, char **argv) {
  int translation = -1, locations = 0, debug = 0, trap = 0;
  const struct option flags[] = {{"import-llvm", no_argument, &translation, AD_IMPORT_LLVM},
                                 {"mlir-to-llvmir", no_argument, &translation, AD_EMIT_LLVM},
                                 {"mlir-to-ptx", no_argument, &translation, AD_EMIT_PTX},
                                 {"mlir-print-debuginfo", no_argument, &locations, 1},
                                 {"g", no_argument, &debug, 1},
                                 {"ad-trap-nan", no_argument, &trap, 1},
                                 {"ad-listing", required_argument, NULL, 'L'},
                                 {"libdevice", required_argument, NULL, 'l'},
                                 {"help", no_argument, NULL, 'h'},
                                 {"version", no_argument, NULL, 'v'},
                                 {0}};
  AdTranslateOptions options = {.input = "-", .output = "-"};
  for (int flag; (flag = getopt_long_only(argc, argv, "o:h", flags, NULL)) >= 0;) {
    if (flag == 'h' || flag == 'v')
      return fputs(flag == 'h' ? usage : "Adlir " ADLIR_VERSION "\n", stdout) < 0;
    if (flag == '?')
      return refuse(NULL);
    if (flag)
      *(flag == 'o'   ? &options.output
        : flag == 'L' ? &options.listing
                      : &options.libdevice) = optarg;
  }
  if (translation < 0)
    return refuse("name a translation");
  if (argc - optind > 1)
    return refuse("give one input");
  options.translation = (AdTranslation)translation;
  options.print_locations = locations;
  options.debug = debug;
  options.trap_nan = trap;
  options.input = optind < argc ? argv[optind] : "-";
  return !LIBRARY(ad_translate)(&options);
}
