#include "Phases/Plan/Donation.h"

#include "tenon/JaxAttributes.h"

using namespace mlir;

SmallVector<int32_t> tenon::findDonors(func::FuncOp function) {
  ArrayRef<Type> arguments = function.getArgumentTypes(), results = function.getResultTypes();
  SmallVector<int32_t> donors(results.size(), -1);
  DenseMap<Type, SmallVector<int32_t>> unplaced;
  for (int32_t argument : llvm::reverse(llvm::seq<int32_t>(arguments.size()))) {
    auto alias = function.getArgAttrOfType<IntegerAttr>(argument, kAliasedResultAttrName);
    auto isDonor = function.getArgAttrOfType<BoolAttr>(argument, kDonorAttrName);
    uint64_t result = alias ? alias.getValue().getLimitedValue() : results.size();
    if (result < results.size() && results[result] == arguments[argument])
      donors[result] = argument;
    else if (!alias && isDonor && isDonor.getValue())
      unplaced[arguments[argument]].push_back(argument);
  }
  for (auto [donor, type] : llvm::zip_equal(donors, results))
    if (SmallVector<int32_t> &fitting = unplaced[type]; donor < 0 && !fitting.empty())
      donor = fitting.pop_back_val();
  return donors;
}
