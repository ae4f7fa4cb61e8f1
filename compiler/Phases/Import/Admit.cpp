// What a file may hold beside StableHLO. All of this runs before any verifier does.
#include "Core/Mesh/Grid.h"
#include "Phases/Import/Formats.h"
#include "Phases/Import/Translate/Passes.h"
#include "tenon/JaxAttributes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace tenon;

static bool isWellFormed(ModuleOp module) {
  return module->getNumRegions() == 1 && module->getNumResults() == 0 &&
         module.getBodyRegion().hasOneBlock() && module.getBody()->getNumArguments() == 0;
}

static bool definesMain(ModuleOp module) {
  return isa_and_present<func::FuncOp>(module.lookupSymbol("main"));
}

static bool hasPublicFunctions(ModuleOp module) {
  return llvm::any_of(module.getOps<func::FuncOp>(), [](Operation *function) {
    auto visibility = function->getAttrOfType<StringAttr>(SymbolTable::getVisibilityAttrName());
    return !visibility || visibility == "public";
  });
}

static bool hasFunctions(ModuleOp module) { return !module.getOps<func::FuncOp>().empty(); }

/// Nothing can call into or out of a nested module, so the program is one of them.
static FailureOr<ModuleOp> findProgram(ModuleOp outermost) {
  if (definesMain(outermost))
    return outermost;
  SmallVector<ModuleOp> modules = {outermost};
  for (size_t next = 0; next < modules.size(); ++next)
    llvm::copy_if(modules[next].getOps<ModuleOp>(), std::back_inserter(modules), isWellFormed);
  for (auto qualifies : {definesMain, hasPublicFunctions, hasFunctions}) {
    auto found = llvm::filter_to_vector(modules, qualifies);
    if (found.size() > 1)
      return emitError(outermost.getLoc())
             << "the program has several modules, of which " << llvm::count_if(modules, definesMain)
             << " define @main; expected one";
    if (!found.empty())
      return found.front();
  }
  return outermost;
}

static LogicalResult unwrapModules(ModuleOp module) {
  if (!isWellFormed(module))
    return success();
  FailureOr<ModuleOp> program = findProgram(module);
  if (failed(program))
    return failure();
  SmallVector<ModuleOp> path;
  for (ModuleOp inner = *program; inner != module; inner = inner->getParentOfType<ModuleOp>())
    path.push_back(inner);
  for (ModuleOp inner : llvm::reverse(path)) {
    for (Operation *function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if (function->use_empty())
        function->erase();
    for (NamedAttribute attribute : inner->getAttrDictionary())
      module->setAttr(attribute.getName(), attribute.getValue());
    module.getBody()->getOperations().splice(inner->getIterator(),
                                             inner.getBody()->getOperations());
    inner.erase();
  }
  // Without a program, they stay so that whatever hides it is refused by name.
  for (ModuleOp inner : llvm::make_early_inc_range(module.getOps<ModuleOp>()))
    if (isWellFormed(inner) && hasFunctions(module))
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
