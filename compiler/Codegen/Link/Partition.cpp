#include "Codegen/Link/Partition.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

#include <map>

using namespace mlir;

/// Starting LLVM's backend takes about as long as compiling the first number of ops. Parts of the
/// second keep that cost small.
static constexpr int64_t kMinOps = 60, kOpsPerPart = 2000;
static constexpr int64_t kMaxParts = 32;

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

static int64_t countOps(Operation *root, const SymbolTable &symbols) {
  int64_t count = 0;
  root->walk([&](Operation *op) {
    count += !isa<LLVM::ConstantOp>(op);
    if (StringAttr name = getUsedSymbol(op); name && isa<LLVM::CallOp>(op))
      if (auto callee = symbols.lookup<LLVM::LLVMFuncOp>(name); callee && callee.getAlwaysInline())
        count += countOps(callee, symbols);
  });
  return count;
}

/// The number is even, or 1, so that threads end together. It does not depend on how many there
/// are.
static int64_t countParts(int64_t totalOps, int64_t largestFunction) {
  if (totalOps - largestFunction < kMinOps)
    return 1;
  return std::min<int64_t>(2 * llvm::divideCeil(totalOps, 2 * kOpsPerPart), kMaxParts);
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
      totalOps += functions.emplace(countOps(function, symbols), function)->first;
    } else if (!function.isExternal()) {
      function.setLinkage(LLVM::Linkage::Internal);
    }
  }

  int64_t largest = functions.empty() ? 0 : functions.begin()->first;
  int64_t count = std::min<int64_t>(countParts(totalOps, largest), functions.size());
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
