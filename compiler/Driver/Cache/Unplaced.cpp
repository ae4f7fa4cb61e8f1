#include "Driver/Cache/Unplaced.h"

#include "Core/Ops/Locations.h"
#include "Phases/Import/Import.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace tenon;

static constexpr size_t kMaxSourceBytes = 1 << 20;

bool tenon::isWorthUnplacing(StringRef source) {
  return source.size() <= kMaxSourceBytes && !isText(source);
}

Digest tenon::digestUnplaced(ModuleOp module, StringRef name, const CallingConvention &convention) {
  // No source that compiles starts like this, so the two kinds of digest stay apart.
  std::string text = "unplaced ";
  llvm::raw_string_ostream out(text);
  module.print(out, OpPrintingFlags().printGenericOpForm().assumeVerified());
  for (auto function : module.getOps<func::FuncOp>())
    for (BlockArgument argument : function.getBody().getArguments()) {
      if (auto named = dyn_cast<NameLoc>(argument.getLoc()))
        out << named.getName();
      out << ',';
    }
  return digestSource({text, name}, convention);
}

bool tenon::quotesPlaces(const Library &library, const DispatchReport &report, StringRef name) {
  const auto &[ops, rules, remarks, warnings, isCached, neverBound] = report;
  // In a library's messages, each place starts with the source's name.
  return !ops.empty() || !rules.empty() || !remarks.empty() || !warnings.empty() ||
         library.bytes().contains(removeFolders(name));
}
