// Registration by name, and the plugin entry points.
#include "bridge/bridge.h"

#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Pass.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/InitAllDialects.h>
#include <mlir/InitAllExtensions.h>
#include <mlir/InitAllPasses.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMIRToLLVMTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/LLVMIRToNVVMTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>
#include <mlir/Tools/Plugins/DialectPlugin.h>
#include <mlir/Tools/Plugins/PassPlugin.h>

namespace {

// The llvm dialect accepts ops of any name, so a misspelt one would reach the passes.
struct Strict : mlir::Dialect {
  static void apply(mlir::MLIRContext * /*context*/, mlir::LLVM::LLVMDialect *dialect) {
    (dialect->*&Strict::allowUnknownOperations)(false);
  }
};

struct Nesting : mlir::Pass {
  static bool run(mlir::Pass *pass, mlir::OpPassManager &passes, mlir::Operation *module) {
    return mlir::succeeded((pass->*&Nesting::runPipeline)(passes, module));
  }
};

} // namespace

void bridge_add_stock_dialects(MlirDialectRegistry registry) {
  mlir::DialectRegistry &all = *unwrap(registry);
  all.addExtension(&Strict::apply);
  mlir::registerAllDialects(all);
  mlir::registerAllExtensions(all);
  mlir::registerBuiltinDialectTranslation(all);
  mlir::registerGPUDialectTranslation(all);
  mlir::registerLLVMDialectTranslation(all);
  mlir::registerNVVMDialectTranslation(all);
  mlir::registerLLVMDialectImport(all);
  mlir::registerNVVMDialectImport(all);
}

bool bridge_run_nested(MlirExternalPass pass, MlirOperation module, const char *passes) {
  mlir::OpPassManager manager(unwrap(module)->getName());
  if (mlir::failed(mlir::parsePassPipeline(passes, manager)))
    return false;
  mlir::DialectRegistry needed;
  manager.getDependentDialects(needed);
  mlir::MLIRContext *context = unwrap(module)->getContext();
  context->appendDialectRegistry(needed);
  for (const llvm::StringRef name : needed.getDialectNames())
    context->getOrLoadDialect(name);
  return Nesting::run(static_cast<mlir::Pass *>(pass.ptr), manager, unwrap(module));
}

void bridge_register_stock_passes(void) { mlir::registerAllPasses(); }

void bridge_register_pass(MlirPass (*create)(const void *), const void *data) {
  mlir::registerPass([=] { return std::unique_ptr<mlir::Pass>(unwrap(create(data))); });
}

void bridge_register_pipeline(const char *name, const char *description, const char *passes) {
  mlir::registerPassPipeline(
      name, description,
      [name, text = std::string(passes)](
          mlir::OpPassManager &manager, llvm::StringRef options,
          llvm::function_ref<llvm::LogicalResult(const llvm::Twine &)> fail) {
        return options.empty() ? mlir::parsePassPipeline(text, manager)
                               : fail(llvm::Twine(name) + " takes no options");
      },
      [](llvm::function_ref<void(const mlir::detail::PassOptions &)>) {});
}

extern "C" __attribute__((visibility("default"))) mlir::DialectPluginLibraryInfo
mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Adlir", ADLIR_VERSION,
          [](mlir::DialectRegistry *registry) { bridge_plugin.add_dialects(wrap(registry)); }};
}

extern "C" __attribute__((visibility("default"))) mlir::PassPluginLibraryInfo
mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Adlir", ADLIR_VERSION, bridge_plugin.add_passes};
}
