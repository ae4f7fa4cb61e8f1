#include "Codegen/Link/Partition.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <map>

using namespace mlir;

/// Less than this is not worth the few milliseconds that starting LLVM's backend takes.
static constexpr int64_t kOpsPerPart = 2000;
static constexpr int64_t kMaxParts = 32;

static int64_t countOps(Operation *root) {
  int64_t count = 0;
  root->walk([&](Operation *op) { count += !isa<LLVM::ConstantOp>(op); });
  return count;
}

static bool hasOneHome(Operation *symbol) {
  auto function = dyn_cast<LLVM::LLVMFuncOp>(symbol);
  return function && !function.isExternal() && !function.getAlwaysInline();
}

static StringAttr getUsedSymbol(Operation *op) {
  if (auto call = dyn_cast<LLVM::CallOp>(op); call && call.getCalleeAttr())
    return call.getCalleeAttr().getAttr();
  if (auto address = dyn_cast<LLVM::AddressOfOp>(op))
    return address.getGlobalNameAttr().getAttr();
  return {};
}

/// Declares what `part` uses of other parts, and copies in globals and functions to be inlined.
static void importSymbols(ModuleOp part, const SymbolTable &symbols) {
  DenseSet<StringAttr> present;
  for (Operation &op : part)
    present.insert(SymbolTable::getSymbolName(&op));
  // What is appended is visited in turn.
  for (Operation &user : part)
    user.walk([&](Operation *op) {
      StringAttr name = getUsedSymbol(op);
      if (!name || !present.insert(name).second)
        return;
      Operation *symbol = symbols.lookup(name);
      part.push_back(hasOneHome(symbol) ? symbol->cloneWithoutRegions() : symbol->clone());
    });
}

std::vector<OwningOpRef<ModuleOp>> tenon::partition(ModuleOp module) {
  SymbolTable symbols(module);
  std::multimap<int64_t, LLVM::LLVMFuncOp, std::greater<>> functions;
  int64_t totalOps = 0;
  for (auto function : module.getOps<LLVM::LLVMFuncOp>()) {
    if (hasOneHome(function)) {
      function.setLinkage(LLVM::Linkage::External);
      function.setVisibility_(LLVM::Visibility::Hidden);
      totalOps += functions.emplace(countOps(function), function)->first;
    } else if (!function.isExternal()) {
      function.setLinkage(LLVM::Linkage::Internal);
    }
  }

  int64_t count = std::min({totalOps / kOpsPerPart + 1, kMaxParts, int64_t(functions.size())});
  std::vector<OwningOpRef<ModuleOp>> parts;
  for (int64_t i = 0; i < count; ++i)
    parts.emplace_back(ModuleOp::create(module.getLoc()));
  SmallVector<int64_t> loads(count);
  for (auto [ops, function] : functions) {
    auto lightest = llvm::min_element(loads);
    *lightest += ops;
    Block *body = parts[lightest - loads.begin()]->getBody();
    function->moveBefore(body, body->end());
  }
  for (OwningOpRef<ModuleOp> &part : parts)
    importSymbols(*part, symbols);
  return parts;
}
