// The utilities that LLVM's C API does not reach.
#include "bridge/bridge.h"

#include <cstring>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/Utils/CallPromotionUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/EscapeEnumerator.h>
#include <llvm/Transforms/Utils/Local.h>

char *bridge_demangle(const char *name) { return strdup(llvm::demangle(name).c_str()); }

bool bridge_is_library_function(const char *name) {
  llvm::LibFunc function{};
  return llvm::TargetLibraryInfoImpl(llvm::Triple()).getLibFunc(name, function);
}

bool bridge_expand_arguments(const char *const *words, size_t count,
                             void (*visit)(void *, const char *), void *data) {
  llvm::BumpPtrAllocator memory;
  llvm::SmallVector<const char *> all(words, words + count);
  llvm::cl::ExpansionContext context(memory, llvm::cl::TokenizeGNUCommandLine);
  if (llvm::errorToBool(context.expandResponseFiles(all)))
    return false;
  for (const char *word : all)
    visit(data, word);
  return true;
}

unsigned bridge_debug_encoding(LLVMMetadataRef type) {
  return llvm::unwrap<llvm::DIBasicType>(type)->getEncoding();
}

void bridge_delete_body(LLVMValueRef function) {
  llvm::unwrap<llvm::Function>(function)->deleteBody();
  llvm::unwrap<llvm::Function>(function)->setComdat(nullptr);
}

LLVMDbgRecordRef bridge_first_debug_record(LLVMValueRef instruction) {
  const bool any = llvm::unwrap<llvm::Instruction>(instruction)->hasDbgRecords();
  return any ? LLVMGetFirstDbgRecord(instruction) : nullptr;
}

int64_t bridge_debug_fragment(LLVMDbgRecordRef record) {
  const auto *variable = llvm::cast<llvm::DbgVariableRecord>(llvm::unwrap(record));
  const auto fragment = variable->getExpression()->getFragmentInfo();
  if (variable->hasArgList() || variable->getExpression()->getNumElements() != (fragment ? 3 : 0))
    return -1;
  return fragment ? static_cast<int64_t>(fragment->OffsetInBits / 8) : 0;
}

void bridge_erase_module_flags(LLVMModuleRef module) {
  if (llvm::NamedMDNode *flags = llvm::unwrap(module)->getModuleFlagsMetadata())
    llvm::unwrap(module)->eraseNamedMetadata(flags);
}

bool bridge_inline_call(LLVMValueRef call) {
  llvm::InlineFunctionInfo info;
  return llvm::InlineFunction(*llvm::unwrap<llvm::CallBase>(call), info).isSuccess();
}

bool bridge_promote_call(LLVMValueRef call, LLVMValueRef target) {
  llvm::CallBase &site = *llvm::unwrap<llvm::CallBase>(call);
  auto *callee = llvm::unwrap<llvm::Function>(target);
  if (site.getFunctionType() != callee->getFunctionType() || !llvm::isLegalToPromote(site, callee))
    return false;
  llvm::promoteCallWithIfThenElse(site, callee);
  return true;
}

void bridge_repeat_on_unwind(LLVMValueRef call) {
  auto *model = llvm::unwrap<llvm::CallInst>(call);
  llvm::EscapeEnumerator exits(*model->getFunction(), "unwind");
  while (llvm::IRBuilder<> *builder = exits.Next())
    if (llvm::isa<llvm::ResumeInst>(builder->GetInsertPoint()))
      builder->Insert(model->clone());
}

LLVMValueRef bridge_invoke_to_call(LLVMValueRef invoke) {
  return llvm::wrap(llvm::changeToCall(llvm::unwrap<llvm::InvokeInst>(invoke)));
}

LLVMBasicBlockRef bridge_split_block(LLVMValueRef instruction) {
  auto *first = llvm::unwrap<llvm::Instruction>(instruction);
  llvm::BasicBlock *head = first->getParent(), *tail = head->splitBasicBlock(first);
  head->getTerminator()->eraseFromParent();
  return llvm::wrap(tail);
}

LLVMModuleRef bridge_clone_part(LLVMModuleRef module, bool (*defines)(void *, LLVMValueRef),
                                void *data) {
  llvm::ValueToValueMapTy copies;
  const auto chosen = [&](const llvm::GlobalValue *symbol) {
    return defines(data, llvm::wrap(symbol));
  };
  return llvm::wrap(llvm::CloneModule(*llvm::unwrap(module), copies, chosen).release());
}
