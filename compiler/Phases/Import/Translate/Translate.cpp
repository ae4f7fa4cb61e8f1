#include "Core/Ops/Refuse.h"
#include "Phases/Import/Translate/Mhlo.h"
#include "Phases/Import/Translate/Passes.h"
#include "Phases/Import/Translate/Translator.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/Sdy.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Shape/IR/Shape.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tenon {
#define GEN_PASS_DEF_TRANSLATEPASS
#include "Phases/Import/Translate/Passes.h.inc"

static const Translation *findTranslation(StringRef name) {
  static const Translations kTable = [] {
    Translations table;
    for (auto add : {addElementOps, addTensorOps, addShapeOps, addXlaOps})
      add(table);
    return table;
  }();
  auto found = kTable.find(name);
  return found == kTable.end() ? nullptr : &found->second;
}

void registerTranslatedDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect, math::MathDialect, mhlo::MhloDialect,
                  shape::ShapeDialect, tensor::TensorDialect>();
}

bool isTranslated(StringRef name) {
  static constexpr StringRef kStructure[] = {"sdy.named_computation", "shape.assuming",
                                             "shape.assuming_yield", "tensor.yield"};
  return llvm::is_contained(kStructure, name) || findTranslation(name);
}

static bool lacksRank(TypeRange types) {
  return llvm::any_of(types, llvm::IsaPred<UnrankedTensorType>);
}

bool needsTranslation(Operation *op) {
  if (isa<func::FuncOp>(op))
    return llvm::any_of(op->getRegions(), [](Region &body) {
      return llvm::any_of(body.getArgumentTypes(),
                          [](Type type) { return translateType(type) != type; });
    });
  StringRef dialect = op->getName().getDialectNamespace();
  if (dialect == "stablehlo" || dialect == "func")
    return false;
  return dialect == "chlo" ? lacksRank(op->getResultTypes())
                           : isTranslated(op->getName().getStringRef());
}

/// Gives `value` the sizes of `type`, as a cast that each call checks.
static FailureOr<Value> conform(Operation *op, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (!stablehlo::areCompatible(value.getType(), type))
    return refuse(op) << " has a " << value.getType() << " where it declares a " << type;
  Translator b(op);
  // The conversion is dropped if only its sizes are used, so it cannot be the check.
  if (isa<RankedTensorType>(value.getType()) && isa<RankedTensorType>(type))
    for (auto [dim, size] : llvm::enumerate(cast<RankedTensorType>(type).getShape())) {
      if (ShapedType::isDynamic(size) || ShapedType::isStatic(getSizes(value)[dim]))
        continue;
      Value found = b.getSize(value, dim);
      b.require(b.test(found, stablehlo::ComparisonDirection::EQ, size),
                llvm::formatv("'{0}' casts dimension {1} to a size of {2}, and found {{0}",
                              op->getName().getStringRef(), dim, size)
                    .str(),
                found);
    }
  return b.create<stablehlo::ConvertOp>(type, value).getResult();
}

static LogicalResult conformOperands(Operation *op, TypeRange types) {
  for (auto [operand, type] : llvm::zip(op->getOpOperands(), types)) {
    FailureOr<Value> value = conform(op, operand.get(), translateType(type));
    if (failed(value))
      return failure();
    operand.set(*value);
  }
  return success();
}

/// A value that has a rank keeps it, and so does a shape, whatever the result's type forgets.
static LogicalResult replace(Operation *op, SmallVector<Value> values) {
  for (auto [result, value] : llvm::zip(op->getResults(), values)) {
    Type declared = result.getType(), type = translateType(declared);
    auto list = dyn_cast<RankedTensorType>(type);
    bool isShape = list && type != declared && list.getRank() == 1 && !list.hasStaticShape();
    if (isShape && getRank(value) == 1)
      type = value.getType();
    FailureOr<Value> kept = isa<UnrankedTensorType>(type) ? value : conform(op, value, type);
    if (failed(kept))
      return failure();
    result.replaceAllUsesWith(*kept);
  }
  op->erase();
  return success();
}

static LogicalResult checkTypes(Operation *op) {
  auto check = [&](Type type) -> LogicalResult {
    if (failed(checkTensorType(op, type)))
      return failure();
    if (!stablehlo::detail::isValueType(type) || cast<RankedTensorType>(type).getEncoding())
      return refuse(op) << " is not supported on " << type;
    return success();
  };
  for (Type type : op->getOperandTypes())
    if (failed(check(type)))
      return failure();
  if (isa<tensor::CastOp>(op))
    return success();
  return success(llvm::all_of(op->getResultTypes(),
                              [&](Type type) { return succeeded(check(translateType(type))); }));
}

static LogicalResult inlineBody(Operation *op) {
  Block &body = op->getRegion(0).front();
  for (auto [argument, operand] : llvm::zip(body.getArguments(), op->getOperands()))
    argument.replaceAllUsesWith(operand);
  op->getBlock()->getOperations().splice(op->getIterator(), body.getOperations(), body.begin(),
                                         std::prev(body.end()));
  return replace(op, body.back().getOperands());
}

static LogicalResult inferRanks(Operation *op) {
  auto inferring = dyn_cast<InferTypeOpInterface>(op);
  if (!inferring || lacksRank(op->getOperandTypes()))
    return success();
  SmallVector<Type> types;
  if (failed(inferring.inferReturnTypes(op->getContext(), op->getLoc(), op->getOperands(),
                                        op->getRawDictionaryAttrs(), op->getPropertiesStorage(),
                                        op->getRegions(), types)))
    return failure();
  for (auto [result, type] : llvm::zip(op->getResults(), types))
    if (lacksRank(result.getType()))
      result.setType(type);
  return success();
}

static LogicalResult translateOp(Operation *op, const SymbolTable &symbols) {
  if (isa<shape::AssumingOp, sdy::NamedComputationOp>(op))
    return inlineBody(op);
  const Translation *translation = findTranslation(op->getName().getStringRef());
  if (isa<stablehlo::ConstantOp>(op) && getElementType(op->getResult(0)).isIndex())
    translation = findTranslation("arith.constant");
  if (translation) {
    Translator b(op);
    Value value = failed(checkTypes(op)) ? nullptr : (*translation)(b);
    if (!value)
      return failure();
    return replace(op, op->getNumResults() > 1 ? ValueRange(value.getDefiningOp()->getResults())
                                               : ValueRange(value));
  }
  for (Value result : op->getResults())
    result.setType(translateType(result.getType()));
  if (auto call = dyn_cast<func::CallOp>(op)) {
    auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
    for (auto [result, type] : llvm::zip_equal(op->getResults(), callee.getResultTypes()))
      result.setType(translateType(type));
    return conformOperands(op, callee.getArgumentTypes());
  }
  return lacksRank(op->getResultTypes()) ? inferRanks(op) : success();
}

/// Visits each op after those that make its operands, and after those in its regions.
static LogicalResult translateFunction(func::FuncOp function, const SymbolTable &symbols) {
  if (failed(checkBody(function, function.getLoc())))
    return failure();
  SmallVector<Operation *> ops;
  function.front().walk([&](Operation *op) { ops.push_back(op); });
  function.walk([](Block *block) {
    for (Value argument : block->getArguments())
      argument.setType(translateType(argument.getType()));
  });
  for (Operation *op : ops)
    if (failed(translateOp(op, symbols)))
      return failure();

  Operation *end = &function.front().back();
  auto results = llvm::map_to_vector(function.getResultTypes(), translateType);
  for (auto [declared, found] : llvm::zip(results, end->getOperandTypes()))
    if (lacksRank(declared))
      declared = found;
  function.setFunctionType(
      FunctionType::get(function.getContext(), function.front().getArgumentTypes(), results));
  return conformOperands(end, results);
}

/// Callees come first, since a call takes the ranks of its results from them.
static SetVector<func::FuncOp> orderFunctions(ModuleOp module, const SymbolTable &symbols) {
  SetVector<func::FuncOp> order;
  DenseSet<func::FuncOp> opened;
  auto pending = llvm::to_vector(module.getOps<func::FuncOp>());
  while (!pending.empty()) {
    if (func::FuncOp function = pending.back(); opened.insert(function).second)
      function.walk([&](func::CallOp call) {
        auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
        if (callee && !opened.contains(callee))
          pending.push_back(callee);
      });
    else
      order.insert(pending.pop_back_val());
  }
  return order;
}

LogicalResult translate(ModuleOp module) {
  module.getContext()
      ->loadDialect<stablehlo::StablehloDialect, chlo::ChloDialect, sdy::SdyDialect>();
  SymbolTable symbols(module);
  for (func::FuncOp function : orderFunctions(module, symbols))
    if (!function.isExternal() && failed(translateFunction(function, symbols)))
      return failure();
  return success();
}

namespace {
struct TranslatePass : impl::TranslatePassBase<TranslatePass> {
  void runOnOperation() override {
    if (failed(translate(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace tenon
