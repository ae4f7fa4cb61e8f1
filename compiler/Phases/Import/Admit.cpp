// What a file may hold beside StableHLO. All of this runs before any verifier does.
#include "Core/Mesh/Grid.h"
#include "Phases/Import/Formats.h"
#include "Phases/Import/Translate/Passes.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace tenon;

static bool definesFunctions(ModuleOp module) { return !module.getOps<func::FuncOp>().empty(); }

static bool isWellFormed(ModuleOp module) {
  return module->getNumRegions() == 1 && module->getNumResults() == 0 &&
         module.getBodyRegion().hasOneBlock() && module.getBody()->getNumArguments() == 0;
}

/// Nothing can call into a nested module. It is the program if the one around it has no functions.
static LogicalResult unwrapModules(ModuleOp module) {
  auto stop = [](func::FuncOp) { return WalkResult::interrupt(); };
  if (!module->walk<WalkOrder::PreOrder>(stop).wasInterrupted())
    return success();
  while (isWellFormed(module)) {
    auto nested = llvm::to_vector(module.getOps<ModuleOp>());
    if (nested.empty() || definesFunctions(module) || !llvm::all_of(nested, isWellFormed))
      break;
    if (nested.size() > 1)
      llvm::erase_if(nested, [](ModuleOp inner) { return !inner.lookupSymbol("main"); });
    if (nested.size() != 1)
      return emitError(module.getLoc()) << "the program has several modules, of which "
                                        << nested.size() << " define @main; expected one";
    ModuleOp inner = nested.front();
    for (NamedAttribute attribute : inner->getAttrDictionary())
      module->setAttr(attribute.getName(), attribute.getValue());
    module.getBody()->getOperations().splice(inner->getIterator(),
                                             inner.getBody()->getOperations());
    inner.erase();
  }
  if (isWellFormed(module))
    for (ModuleOp inner : llvm::make_early_inc_range(module.getOps<ModuleOp>()))
      if (isWellFormed(inner))
        inner.erase();
  return success();
}

static LogicalResult renameCounts(ModuleOp module) {
  for (auto [other, name] : {std::pair("stablehlo.num_replicas", kReplicasAttrName),
                             std::pair("stablehlo.num_partitions", kPartitionsAttrName)}) {
    auto count = dyn_cast_if_present<IntegerAttr>(module->removeAttr(other));
    auto known = module->getAttrOfType<IntegerAttr>(name);
    if (count && known && !APInt::isSameValue(count.getValue(), known.getValue()))
      return emitError(module.getLoc()) << "the module's " << other << " and " << name << " differ";
    if (count)
      module->setAttr(name, count);
  }
  return success();
}

static LogicalResult checkOp(Operation *op) {
  static constexpr StringRef kOwn[] = {"stablehlo", "chlo", "sdy", "func"};
  StringRef name = op->getName().getStringRef();
  bool isOwn = llvm::is_contained(kOwn, op->getName().getDialectNamespace());
  if (!op->isRegistered() || !(isOwn || isTranslated(name)))
    return emitError(op->getLoc(), describeUnknownOp(name));
  if (op->hasTrait<OpTrait::ConstantLike>())
    if (auto resource = op->getAttrOfType<DenseResourceElementsAttr>("value");
        resource && resource.getRawHandle().getKey() == "__elided__")
      return emitError(op->getLoc())
             << "the values of this " << resource.getType() << " were elided when the program "
             << "was printed; print it whole, without large_elements_limit, or write bytecode";
  return isOwn ? success() : checkVerifiable(op);
}

FailureOr<ForeignForms> tenon::admitOps(ModuleOp module) {
  if (failed(unwrapModules(module)) || failed(renameCounts(module)))
    return failure();
  bool hasShapeDialect = module.getContext()->getLoadedDialect("shape");
  ForeignForms found;
  WalkResult walked = module->walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
    // It names functions that compute shapes, and its verifier trusts those names.
    if (hasShapeDialect)
      op->removeDiscardableAttr("shape.lib");
    if (op == module || (isa<ModuleOp>(op) && isa<ModuleOp>(op->getParentOp())))
      return success();
    if (failed(checkOp(op)))
      return failure();
    found.ops = found.ops || needsTranslation(op);
    found.manualRegions = found.manualRegions || marksManualRegion(op);
    return success();
  });
  if (walked.wasInterrupted())
    return failure();
  return found;
}

namespace {

class UnknownAttributes {
public:
  UnknownAttributes() {
    finder.addWalk([](OpaqueAttr) { return WalkResult::interrupt(); });
    finder.addWalk([](OpaqueType) { return WalkResult::interrupt(); });
    quoter.addReplacement([this](Attribute attribute) -> std::pair<Attribute, WalkResult> {
      if (!isUnknown(attribute))
        return {attribute, WalkResult::skip()};
      if (isa<ArrayAttr, DictionaryAttr>(attribute))
        return {attribute, WalkResult::advance()};
      std::string text;
      llvm::raw_string_ostream(text) << attribute;
      return {StringAttr::get(attribute.getContext(), text), WalkResult::skip()};
    });
  }

  LogicalResult quote(Operation *op) {
    SmallVector<Type> types(op->getResultTypes());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        llvm::append_range(types, block.getArgumentTypes());
    for (Type type : types)
      if (isUnknown(type))
        return refuseOn(op) << "the type " << type << ", of which a part is unknown";
    for (NamedAttribute entry : op->getAttrDictionary()) {
      if (!isUnknown(entry.getValue()))
        continue;
      if (llvm::is_contained(op->getName().getAttributeNames(), entry.getName()) &&
          !isFreeForm(entry))
        return refuseOn(op) << "the unknown " << entry.getName().getValue() << " "
                            << entry.getValue();
      op->setAttr(entry.getName(), quoter.replace(entry.getValue()));
    }
    return success();
  }

private:
  template <typename T>
  bool isUnknown(T element) {
    return finder.walk(element).wasInterrupted();
  }

  /// Whether this attribute of the op's own is for others to fill.
  static bool isFreeForm(NamedAttribute entry) {
    return isa<DictionaryAttr>(entry.getValue()) || entry.getName() == "arg_attrs" ||
           entry.getName() == "res_attrs";
  }

  static InFlightDiagnostic refuseOn(Operation *op) {
    return emitError(op->getLoc()) << "'" << op->getName() << "' is not supported with ";
  }

  AttrTypeWalker finder;
  AttrTypeReplacer quoter;
};

} // namespace

LogicalResult tenon::quoteUnknownAttributes(ModuleOp module) {
  UnknownAttributes unknown;
  auto quote = [&](Operation *op) { return WalkResult(unknown.quote(op)); };
  return failure(module->walk<WalkOrder::PreOrder>(quote).wasInterrupted());
}
