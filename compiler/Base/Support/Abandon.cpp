// Built with exceptions.
#include "Base/Support/Abandon.h"

namespace {
struct Abandoned {
  std::function<std::string(llvm::StringRef)> explain;
};
} // namespace

void tenon::abandon(std::function<std::string(llvm::StringRef)> explain) {
  throw Abandoned{std::move(explain)}; // NOLINT(bugprone-std-exception-baseclass)
}

llvm::Error tenon::runAbandonable(llvm::function_ref<llvm::Error()> work, llvm::StringRef source) {
  try {
    return work();
  } catch (const Abandoned &abandoned) {
    return llvm::createStringError(abandoned.explain(source));
  }
}
