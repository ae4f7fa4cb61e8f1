#include "Driver/Examine/Variants.h"

#include "Core/Ops/Foreign.h"
#include "Core/Ops/Tuples.h"
#include "Driver/Examine/Recorder.h"
#include "Driver/ProgramContext.h"
#include "Phases/Dispatch/Passes.h"
#include "Phases/Rules/Rules.h"
#include "Phases/Specialize/Entry.h"
#include "Pipeline.h"
#include "tenon/ElementType.h"
#include "tenon/JaxAttributes.h"
#include "tenon/TargetRegistry.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tenon;
using llvm::Error;
using llvm::Expected;
using stablehlo::CompositeOp;

static bool isData(Type type) { return !isa<stablehlo::TokenType>(type); }

static SmallVector<Type> getDataTypes(TypeRange types) {
  return llvm::filter_to_vector(getLeafTypes(types), isData);
}

static std::optional<Variants::Site::Operand> describeOperand(Type type, bool isGlobalConstant) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  auto element = tensor ? findElement(tensor.getElementType()) : std::nullopt;
  // No kernel, the Recorder included, takes numbers that fill part of a byte.
  if (!element || (*element != TENON_BOOL && Format(*element).bits % 8 != 0))
    return std::nullopt;
  auto shape = llvm::map_to_vector(tensor.getShape(), [](int64_t extent) -> int64_t {
    return ShapedType::isDynamic(extent) ? TENON_DYNAMIC : extent;
  });
  return {{*element, shape, isGlobalConstant && tensor.getRank() == 0}};
}

static Variants::Site describeSite(CompositeOp op, const SymbolTable &symbols) {
  Variants::Site site{op.getName().str(), int32_t(op.getVersion())};
  auto decomposition = symbols.lookup<func::FuncOp>(op.getDecomposition());
  for (auto [index, type] : llvm::enumerate(op->getOperandTypes()))
    for (Type leaf : getDataTypes(type)) {
      bool isGlobal = leaf == type && decomposition.getArgAttr(index, kGlobalConstantAttrName);
      if (auto operand = describeOperand(leaf, isGlobal))
        site.operands.push_back(*operand);
      else
        site.obstacle = llvm::formatv("it has an operand of type {0}", leaf);
    }
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  if (!captured.empty())
    site.obstacle = "its regions use values from outside";
  return site;
}

static void recordOperands(Operation *op, int64_t site) {
  OpBuilder builder(op);
  auto operands = llvm::filter_to_vector(unpackTuples(builder, op->getOperands()),
                                         [](Value leaf) { return isData(leaf.getType()); });
  NamedAttribute number("site", builder.getI64IntegerAttr(site));
  NamedAttribute attributes[] = {{"call_target_name", builder.getStringAttr(Recorder::kTarget)},
                                 {"has_side_effect", builder.getBoolAttr(true)},
                                 {kBackendConfigAttrName, builder.getDictionaryAttr(number)}};
  stablehlo::CustomCallOp::create(builder, op->getLoc(), TypeRange(), operands, attributes);
}

/// Copies into `module` what `user` refers to, and what that does.
static void copySymbols(Operation *user, const SymbolTable &from, ModuleOp module) {
  DenseSet<Operation *> copied;
  for (SmallVector<Operation *> pending{user}; !pending.empty();)
    pending.pop_back_val()->walk([&](Operation *op) {
      op->getAttrDictionary().walk([&](FlatSymbolRefAttr use) {
        Operation *symbol = from.lookup(use.getAttr());
        if (!symbol || !copied.insert(symbol).second)
          return;
        module.push_back(symbol->clone());
        pending.push_back(symbol);
        if (auto function = dyn_cast<func::FuncOp>(module.getBody()->back()))
          function.setPrivate();
      });
    });
}

struct Variants::State : ProgramContext {
  using ProgramContext::ProgramContext;

  Expected<std::string> write(function_ref<ModuleOp()> make, bool decompose) {
    std::string bytes;
    if (Error error = run([&] {
          OwningOpRef<ModuleOp> variant = make();
          PassManager pm(&context);
          if (decompose)
            pm.addPass(createDecomposeCompositesPass());
          llvm::raw_string_ostream out(bytes);
          return success(succeeded(pm.run(*variant)) &&
                         succeeded(writeBytecodeToFile(*variant, out)));
        }))
      return error;
    return bytes;
  }

  func::FuncOp getEntry() {
    return *llvm::find_if(module->getOps<func::FuncOp>(),
                          [](func::FuncOp function) { return function.isPublic(); });
  }

  /// The constant that `operand` is known to be, or null.
  Attribute findConstant(OpOperand &operand, const Site &site, ArrayRef<Array> sample) {
    DenseElementsAttr value;
    if (matchPattern(operand.get(), m_Constant(&value)) || sample.empty())
      return value;
    ValueRange earlier = operand.getOwner()->getOperands().take_front(operand.getOperandNumber());
    size_t leaf = getDataTypes(earlier.getTypes()).size();
    auto type = dyn_cast<RankedTensorType>(operand.get().getType());
    if (!type || !site.operands[leaf].isGlobalConstant || !type.getElementType().isInteger())
      return {};
    return DenseElementsAttr::get(type, sample[leaf].getPart(Format(sample[leaf].element), 0));
  }

  ModuleOp isolate(size_t site, ArrayRef<Array> sample) {
    CompositeOp op = ops[site];
    Location loc = op.getLoc();
    ModuleOp alone = ModuleOp::create(loc);
    if (Attribute confined = module.get()->getAttr(kConfinedAttrName))
      alone->setAttr(kConfinedAttrName, confined);
    auto builder = OpBuilder::atBlockEnd(alone.getBody());
    auto entry =
        func::FuncOp::create(builder, loc, getEntry().getName(),
                             builder.getFunctionType(op->getOperandTypes(), op->getResultTypes()));
    builder.setInsertionPointToEnd(entry.addEntryBlock());
    SmallVector<Value> operands(entry.getArguments());
    for (auto [value, operand] : llvm::zip_equal(operands, op->getOpOperands()))
      if (Attribute constant = findConstant(operand, sites[site], sample))
        value = op->getDialect()
                    ->materializeConstant(builder, constant, value.getType(), loc)
                    ->getResult(0);
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    func::ReturnOp::create(builder, loc, copy->getResults());
    copySymbols(op, *symbols, alone);
    return alone;
  }

  std::optional<SymbolTable> symbols;
  SmallVector<CompositeOp> composites, ops;
  std::vector<Site> sites;
};

Variants::Variants(std::unique_ptr<State> state) : state(std::move(state)) {}
Variants::Variants(Variants &&) noexcept = default;
Variants::~Variants() = default;

Expected<Variants> Variants::read(llvm::MemoryBufferRef source, const CompileOptions &options,
                                  const CallingConvention &convention) {
  Expected<CompileRequest> request = makeRequest(options, source.getBufferIdentifier());
  if (!request)
    return request.takeError();
  auto state = std::make_unique<State>(source.getBufferIdentifier());
  if (Error error = state->read(source, convention, *request->target))
    return error;
  if (Error error = state->run([&] {
        FailureOr<SpecializeOptions> specialize = getSpecialization(*state->module, options);
        if (failed(specialize))
          return failure();
        PassManager pm(&state->context);
        addSpecializePasses(pm, *specialize);
        addRulesPasses(
            pm, {.files = options.rules, .source = state->name, .trusted = options.trustRules});
        if (failed(pm.run(*state->module)))
          return failure();
        state->symbols.emplace(*state->module);
        state->module->walk([&](CompositeOp op) { state->composites.push_back(op); });
        return success();
      }))
    return error;
  return Variants(std::move(state));
}

std::string Variants::getSignature() const {
  func::FuncOp entry = state->getEntry();
  SmallVector<Type> arguments = getDataTypes(entry.getArgumentTypes());
  SmallVector<Type> results = getDataTypes(entry.getResultTypes());
  return llvm::formatv("{0}({1}) -> ({2})", entry.getName(), llvm::iterator_range(arguments),
                       llvm::iterator_range(results));
}

bool Variants::drawsAnew() const {
  return state->module->walk([](stablehlo::RngOp) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

bool Variants::isSameAs(const Variants &other) const {
  // They are in different contexts, whose types and attributes never compare equal.
  std::optional<std::string> own = expectedToOptional(makeReference());
  return own && own == expectedToOptional(other.makeReference());
}

std::vector<Variants::Site> Variants::findSites(function_ref<bool(StringRef, int32_t)> isWanted) {
  for (CompositeOp op : state->composites)
    if (isWanted(op.getName(), op.getVersion())) {
      state->ops.push_back(op);
      state->sites.push_back(describeSite(op, *state->symbols));
    }
  return state->sites;
}

Expected<std::string> Variants::makeReference() const {
  auto make = [&] {
    IRMapping copies;
    auto copy = cast<ModuleOp>(state->module.get()->clone(copies));
    for (auto [number, op, site] : llvm::enumerate(state->ops, state->sites))
      if (site.obstacle.empty())
        recordOperands(copies.lookup(op.getOperation()), number);
    return copy;
  };
  return state->write(make, /*decompose=*/true);
}

Expected<std::string> Variants::makeAlone(size_t site, ArrayRef<Array> sample,
                                          bool decompose) const {
  return state->write([&] { return state->isolate(site, sample); }, decompose);
}

std::string tenon::describeNamedOp(StringRef name, std::optional<int32_t> version) {
  return version ? llvm::formatv("composite {0}@{1}", name, *version).str()
                 : "custom call " + name.str();
}
