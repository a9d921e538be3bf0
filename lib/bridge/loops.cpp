// LLVM's loops, and their trip counts.
#include "bridge/bridge.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

void bridge_visit_loops(LLVMValueRef value, BridgeLoopVisitor *visit, void *data) {
  auto &function = *llvm::unwrap<llvm::Function>(value);
  llvm::DominatorTree dominators(function);
  llvm::LoopInfo loops(dominators);
  if (loops.empty())
    return;
  const llvm::TargetLibraryInfoImpl known(function.getParent()->getTargetTriple());
  llvm::TargetLibraryInfo library(known);
  llvm::AssumptionCache assumptions(function);
  llvm::ScalarEvolution evolution(function, library, assumptions, dominators, loops);
  auto all = loops.getLoopsInPreorder();
  for (llvm::Loop *loop : llvm::reverse(all)) {
    llvm::SmallVector<LLVMBasicBlockRef> own;
    for (llvm::BasicBlock *block : loop->blocks())
      if (loops.getLoopFor(block) == loop)
        own.push_back(llvm::wrap(block));
    const BridgeLoop seen = {loop, loop->getParentLoop(), own.data(), static_cast<int>(own.size()),
                             evolution.getSmallConstantTripCount(loop)};
    if (visit(data, &seen))
      llvm::addStringMetadataToLoop(loop, "llvm.loop.unroll.full", 1);
  }
}
