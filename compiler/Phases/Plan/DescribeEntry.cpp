#include "Core/Ops/Arguments.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Formulas.h"
#include "Phases/Plan/Donation.h"
#include "Phases/Plan/Passes.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"

namespace tenon {
#define GEN_PASS_DEF_DESCRIBEENTRYPASS
#include "Phases/Plan/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

/// Every run-time extent of a tensor, and every symbol that the program reads.
static SmallVector<AffineExpr> collectExtents(ModuleOp module) {
  llvm::SetVector<AffineExpr> extents;
  auto addTypes = [&](TypeRange types) {
    for (Type type : types)
      if (auto tensor = dyn_cast<RankedTensorType>(type);
          tensor && !tensor.hasStaticShape() && hasKnownExtents(tensor))
        extents.insert_range(getExtents(tensor));
  };
  module.walk([&](Block *block) {
    addTypes(block->getArgumentTypes());
    for (Operation &op : *block) {
      addTypes(op.getResultTypes());
      if (auto extent = dyn_cast<ExtentOp>(op))
        extent.getExpression().walkExprs([&](AffineExpr part) {
          if (isa<AffineSymbolExpr>(part))
            extents.insert(part);
        });
    }
  });
  extents.remove_if(llvm::IsaPred<AffineConstantExpr>);
  return {extents.begin(), extents.end()};
}

/// Null if no argument has one.
static ArrayAttr getArgumentNames(func::FuncOp function) {
  SmallVector<StringRef> names(function.getNumArguments());
  for (auto [argument, name] : llvm::enumerate(names))
    if (auto given = function.getArgAttrOfType<StringAttr>(argument, kArgumentNameAttrName))
      name = given;
  return llvm::all_of(names, std::mem_fn(&StringRef::empty))
             ? nullptr
             : Builder(function).getStrArrayAttr(names);
}

/// A header uses the name, so it has to be an identifier.
static bool isExtentName(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         llvm::all_of(name, [](char c) { return llvm::isAlnum(c) || c == '_'; });
}

/// By symbol. Null if none has one.
static ArrayAttr getExtentNames(func::FuncOp function) {
  SmallVector<StringRef> names;
  for (auto [argument, type] : llvm::enumerate(function.getArgumentTypes())) {
    auto given = function.getArgAttrOfType<ArrayAttr>(argument, kExtentNamesAttrName);
    if (!given)
      continue;
    for (auto [extent, attribute] : llvm::zip(getExtents(type), given)) {
      auto symbol = dyn_cast<AffineSymbolExpr>(extent);
      auto name = dyn_cast<StringAttr>(attribute);
      if (!symbol || !name || !isExtentName(name) || llvm::is_contained(names, name.getValue()))
        continue;
      names.resize(std::max<size_t>(names.size(), symbol.getPosition() + 1));
      names[symbol.getPosition()] = name;
    }
  }
  return names.empty() ? nullptr : Builder(function).getStrArrayAttr(names);
}

/// Null if nothing is donated.
static DenseI32ArrayAttr getDonors(func::FuncOp function) {
  SmallVector<int32_t> donors = findDonors(function);
  return llvm::count(donors, -1) == donors.size() ? nullptr
                                                  : Builder(function).getDenseI32ArrayAttr(donors);
}

namespace {
struct DescribeEntry : tenon::impl::DescribeEntryPassBase<DescribeEntry> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    SmallVector<func::FuncOp> functions(module.getOps<func::FuncOp>());
    if (functions.size() != 1 || functions.front().isExternal()) {
      emitError(module.getLoc(), "expected one function, with a body");
      return signalPassFailure();
    }
    func::FuncOp function = functions.front();
    StringAttr publicName = function.getSymNameAttr();
    function.setSymName("tenon.main");
    // LLVM would obey some of them, and they come from the program's file.
    function->setDiscardableAttrs(DictionaryAttr::get(&getContext()));

    OpBuilder builder(function);
    SmallVector<AffineExpr> extents = collectExtents(module);
    auto entry =
        EntryOp::create(builder, function.getLoc(), publicName, function.getSymName(),
                        function.getFunctionType(), llvm::range_size(module.getOps<KernelOp>()),
                        extents.empty() ? nullptr : AffineMapAttr::get(getExtentMap(extents)),
                        /*arena=*/nullptr, /*shared_scratch=*/nullptr, /*task_scratch=*/nullptr,
                        getArgumentNames(function), getDonors(function));
    if (ArrayAttr names = getExtentNames(function))
      entry->setDiscardableAttr(kExtentNamesAttrName, names);
  }
};
} // namespace
