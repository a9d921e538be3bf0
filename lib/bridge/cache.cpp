// LLVM's hashing and its upkeep of a cache folder.
#include "bridge/bridge.h"

#include <cstring>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>

void bridge_digest(const char *data, size_t size, char digits[BRIDGE_DIGEST_LENGTH]) {
  const auto hash = llvm::BLAKE3::hash(llvm::arrayRefFromStringRef({data, size}));
  llvm::copy(llvm::toHex(hash, true), digits);
}

char *bridge_user_cache_folder(void) {
  llvm::SmallString<128> path;
  return strdup(llvm::sys::path::cache_directory(path) ? path.c_str() : "");
}

void bridge_store_in_cache(const char *path, const char *data, size_t size, uint64_t limit) {
  const llvm::StringRef folder = llvm::sys::path::parent_path(path);
  if (llvm::sys::fs::create_directories(folder, true, llvm::sys::fs::owner_all))
    return;
  llvm::consumeError(llvm::writeToOutput(path, [&](llvm::raw_ostream &stream) {
    stream.write(data, size);
    return llvm::Error::success();
  }));
  llvm::CachePruningPolicy policy;
  policy.MaxSizeBytes = limit;
  llvm::pruneCache(folder, policy);
}
