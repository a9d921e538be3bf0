// adlir/compiler.h and adlir/bundle.h.
// UNSUPPORTED: sanitizers
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: clang %strict -I%root/include %s %libadlir -o program
// RUN: echo 'double f(double x) { return x; }' > model.c && echo 'int client;' > client.c
// RUN: ./program cc -c model.c && clang -S -emit-llvm model.c client.c
// RUN: ./program && grep '"f"' bundle.json && llvm-dis extended.bc && grep @client extended.ll
// RUN: ./program opt -ad-pipeline model.mlir | grep 'llvm.func @f'
#include <adlir/bundle.h>
#include <adlir/compiler.h>
#include <assert.h>
#include <string.h>

ADLIR_EXPORT int main(int argc, char **argv) {
  if (argc > 1)
    return strcmp(argv[1], "cc") != 0 ? ad_opt_main(argc - 1, argv + 1)
                                      : ad_cc_main(argc - 1, argv + 1, false);
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ad_register_dialects(registry);
  ad_register_passes();
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  assert(mlirContextGetOrLoadDialect(context, mlirStringRefCreateFromCString("ad")).ptr);
  mlirContextDestroy(context);
  mlirDialectRegistryDestroy(registry);

  _Static_assert(AD_IMPORT_LLVM == 0 && AD_EMIT_LLVM == 1 && AD_EMIT_PTX == 2, "");
  const AdTranslation translation = AD_IMPORT_LLVM;
  const AdTranslateOptions options = {.translation = translation,
                                      .input = "model.ll",
                                      .output = "model.mlir",
                                      .libdevice = NULL,
                                      .print_locations = true,
                                      .debug = false,
                                      .trap_nan = false,
                                      .listing = NULL};
  const char *const inputs[] = {"model.o"};
  return !(ad_translate(&options) && ad_bundle(inputs, 1, "bundle.bc", "bundle.json") &&
           ad_extend_bundle("bundle.bc", "client.ll", "extended.bc"));
}
