// mlir-opt's main. Its input is screened, and its output is written whole or not at all.
#include "bridge/bridge.h"

extern "C" {
#include "support/source.h"
#include "support/system.h"
}

#include <llvm/Config/llvm-config.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/InitLLVM.h>
#include <llvm/Support/MemoryBuffer.h>
#include <mlir/CAPI/IR.h>
#include <mlir/Pass/PassManager.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

namespace {

struct Run {
  mlir::DialectRegistry &registry;
  mlir::MlirOptMainConfig config;
  std::string output;
};

bool transform(Source source, void *data) {
  Run &run = *static_cast<Run *>(data);
  llvm::raw_string_ostream stream(run.output);
  auto buffer = llvm::MemoryBuffer::getMemBuffer({source.data, source.size}, source.name);
  return mlir::succeeded(mlir::MlirOptMain(stream, std::move(buffer), run.registry, run.config));
}

// The upgrade comes before any stock pass, which would not know what version 1 means by its marks.
mlir::MlirOptMainConfig upgrading(const mlir::MlirOptMainConfig &config) {
  return mlir::MlirOptMainConfig(config).setPassPipelineSetupFn([&](mlir::PassManager &manager) {
    const llvm::LogicalResult status = config.setupPassPipeline(manager);
    std::string text;
    llvm::raw_string_ostream stream(text);
    manager.printAsTextualPipeline(stream);
    llvm::StringRef passes = text;
    if (mlir::failed(status) || !passes.consume_front("builtin.module(") ||
        !passes.consume_back(")"))
      return status;
    manager.clear();
    return mlir::parsePassPipeline(
        ("ad-upgrade" + llvm::Twine(passes.empty() ? "" : ",") + passes).str(), manager);
  });
}

bool transform_file(Arena *arena, const char *input, const char *output, Run run) {
  Source source{};
  if (!read_source(arena, input, &source))
    return false;
  if (is_bitcode(source))
    return complain("'%s' is LLVM bitcode, not MLIR; import it with ad-translate", source.name);
  Run trial{run.registry, run.config, {}};
  trial.config.setPassPipelineSetupFn([](mlir::PassManager &) { return mlir::success(); });
  return (!is_mlir_bytecode(source) || probe_source(source, transform, &trial)) &&
         transform(source, &run) && write_file(output, run.output.data(), run.output.size());
}

} // namespace

int bridge_opt_main(int argc, char **argv, MlirDialectRegistry registry) {
  llvm::cl::SetVersionPrinter([](llvm::raw_ostream &stream) {
    stream << "Adlir " ADLIR_VERSION "\nLLVM " LLVM_VERSION_STRING "\n";
  });
  mlir::DialectRegistry &dialects = *unwrap(registry);
  auto [input, output] =
      mlir::registerAndParseCLIOptions(argc, argv, "Adlir's pass driver\n", dialects);
  const auto config = mlir::MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, input, output, dialects));
  const llvm::InitLLVM process(argc, argv);
  Arena arena{};
  const bool done =
      transform_file(&arena, input.c_str(), output.c_str(), {dialects, upgrading(config), {}});
  arena_free(&arena);
  return done ? 0 : 1;
}
