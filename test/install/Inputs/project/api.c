/* Imports the file of LLVM IR that it is given, and parses the result with MLIR's C API. */
#include <adlir/compiler.h>

int main(int argc, char **argv) {
  if (argc != 3 || !ad_translate(&(AdTranslateOptions){AD_IMPORT_LLVM, argv[1], argv[2]}))
    return 1;
  MlirDialectRegistry registry = mlirDialectRegistryCreate();
  ad_register_dialects(registry);
  MlirContext context = mlirContextCreateWithRegistry(registry, false);
  MlirModule module =
      mlirModuleCreateParseFromFile(context, mlirStringRefCreateFromCString(argv[2]));
  return mlirModuleIsNull(module);
}
