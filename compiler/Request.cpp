#include "Request.h"

#include "Core/Ops/Locations.h"
#include "Targets.h"

using namespace tenon;

llvm::Expected<CompileRequest> tenon::makeRequest(CompileOptions options, llvm::StringRef source) {
  llvm::Expected<std::unique_ptr<Target>> target = resolveTarget(options.cpu, options.target);
  if (target)
    return CompileRequest{std::move(options), std::move(*target)};
  if (source.empty())
    return target.takeError();
  return llvm::createStringError(removeFolders(source) + ": " + toString(target.takeError()));
}
