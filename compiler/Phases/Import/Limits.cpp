#include "Base/Support/Limits.h"

#include "Phases/Import/Formats.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/SymbolTable.h"
#include "llvm/Support/CheckedArithmetic.h"

using namespace mlir;
using namespace tenon;

namespace {

/// Visits each distinct attribute and type once.
class LimitChecker {
public:
  LimitChecker() {
    walker.addWalk([this](OpaqueAttr) { hasUnknown = true; });
    walker.addWalk([this](OpaqueType) { hasUnknown = true; });
    walker.addWalk([this](ShapedType type) -> WalkResult {
      if (type.hasRank() && type.getRank() > kMaxRank)
        return refuse() << "has a tensor of rank " << type.getRank() << "; the limit is "
                        << kMaxRank;
      return success();
    });
    walker.addWalk([this](SymbolRefAttr symbol) -> WalkResult {
      return checkName(symbol.getRootReference());
    });
    walker.addWalk([this](ElementsAttr elements) -> WalkResult {
      if (!isDenseType(elements.getShapedType()))
        return refuse() << "has a constant that is too large, or not of numbers: "
                        << elements.getShapedType();
      return walker.walk(elements.getShapedType());
    });
  }

  LogicalResult check(Operation *current) {
    op = current;
    SmallVector<Type> types(op->getResultTypes());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::append_range(types, block.getArgumentTypes());
    if (llvm::any_of(types, [&](Type type) { return walker.walk(type).wasInterrupted(); }))
      return failure();

    NamedAttrList attributes(op->getRawDictionaryAttrs());
    if (op->getPropertiesStorage())
      op->getName().populateInherentAttrs(op, attributes);
    if (failed(checkName(attributes.get(SymbolTable::getSymbolAttrName()))))
      return failure();
    bool isConstant = op->hasTrait<OpTrait::ConstantLike>();
    return success(llvm::all_of(attributes, [&](NamedAttribute attribute) {
      return !walker.walk(attribute.getValue()).wasInterrupted() &&
             (isConstant || succeeded(checkLength(attribute.getName(), attribute.getValue())));
    }));
  }

  bool hasUnknown = false;

private:
  InFlightDiagnostic refuse() { return emitError(op->getLoc()) << "'" << op->getName() << "' "; }

  /// MLIR cannot print an empty one.
  LogicalResult checkName(Attribute symbol) {
    auto name = dyn_cast_if_present<StringAttr>(symbol);
    return name && name.empty() ? LogicalResult(refuse() << "has a symbol with an empty name")
                                : success();
  }

  /// The verifier goes through these element by element.
  LogicalResult checkLength(StringRef name, Attribute value) {
    if (auto list = dyn_cast<ArrayAttr>(value))
      return success(
          llvm::all_of(list, [&](Attribute part) { return succeeded(checkLength(name, part)); }));
    if (auto splat = dyn_cast<SplatElementsAttr>(value); splat && splat.size() > kMaxListLength)
      return refuse() << "has " << splat.size() << " elements in '" << name << "'; the limit is "
                      << kMaxListLength;
    return success();
  }

  AttrTypeWalker walker;
  Operation *op = nullptr;
};

} // namespace

bool tenon::isDenseType(ShapedType type) {
  if (!type || !type.hasStaticShape() ||
      !isa<IntegerType, IndexType, FloatType, ComplexType>(type.getElementType()))
    return false;
  std::optional<int64_t> bits = 2 * kMaxIntegerBits;
  for (int64_t extent : type.getShape())
    bits = bits && extent ? llvm::checkedMul(*bits, extent) : bits;
  return bits.has_value();
}

LogicalResult tenon::checkLimits(Block &block, bool *hasUnknown) {
  LimitChecker checker;
  WalkResult walked = block.walk([&](Operation *op) { return WalkResult(checker.check(op)); });
  if (hasUnknown)
    *hasUnknown = checker.hasUnknown;
  return failure(walked.wasInterrupted());
}
