// There is no interpreter: the ops become a program of their own, whose arguments are the weights.
#include "Phases/Precompute/Evaluate.h"

#include "Base/Arrays/Array.h"
#include "Base/Support/Memory.h"
#include "Core/Ops/ConstantBytes.h"
#include "Core/Ops/Queries.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace tenon;

/// The widest element, a complex of two f64, is aligned as its parts are.
static constexpr int64_t kMaxAlignment = 8;

ArrayRef<char> tenon::getStoredBytes(Value value) {
  auto constant = value.getDefiningOp<stablehlo::ConstantOp>();
  if (!constant || getElementType(value).isInteger(1))
    return {};
  if (auto dense = dyn_cast<DenseElementsAttr>(constant.getValue()); dense && dense.isSplat())
    return {};
  ArrayRef<char> bytes = getRawBytes(constant.getValue());
  int64_t elementBytes = getElementBytes(getElementType(value));
  bool isUsable = getByteSize(value.getType()) == bytes.size() &&
                  isAddrAligned(llvm::Align(std::min(elementBytes, kMaxAlignment)), bytes.data());
  return isUsable ? bytes : ArrayRef<char>();
}

/// An attribute keeps the unused bits of a narrow element clear, and a library need not.
bool tenon::canEvaluate(Type tensor) {
  Type element = getElementTypeOrSelf(tensor);
  return !element.isIntOrFloat() || element.isInteger(1) ||
         element.getIntOrFloatBitWidth() % 8 == 0;
}

/// Fills `module` with a function that returns `values`. Returns the constants to pass to it.
static SmallVector<Value> outline(ArrayRef<Value> values, ModuleOp module) {
  auto b = ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
  auto function = func::FuncOp::create(b, "main", b.getFunctionType({}, {}));
  Block *body = function.addEntryBlock();
  b.setInsertionPointToEnd(body);
  SmallVector<Value> weights, pending(llvm::reverse(values));
  IRMapping copies;
  auto isMissing = [&](Value value) { return !copies.contains(value); };
  while (!pending.empty()) {
    Value value = pending.back();
    Operation *op = value.getDefiningOp();
    if (!isMissing(value)) {
      pending.pop_back();
    } else if (!getStoredBytes(value).empty()) {
      copies.map(weights.emplace_back(value), body->addArgument(value.getType(), op->getLoc()));
    } else if (llvm::none_of(op->getOperands(), isMissing)) {
      b.clone(*op, copies);
    } else {
      llvm::append_range(pending, op->getOperands());
    }
  }
  func::ReturnOp::create(b, llvm::map_to_vector(values, [&](Value v) { return copies.lookup(v); }));
  function.setType(b.getFunctionType(body->getArgumentTypes(), ValueRange(values).getTypes()));
  return weights;
}

static llvm::Expected<std::vector<Array>> run(StringRef bytes, ArrayRef<Value> weights) {
  llvm::Expected<std::shared_ptr<Library>> library = Library::load(bytes);
  if (!library)
    return library.takeError();
  std::vector<Argument> arguments;
  for (auto [weight, type] : llvm::zip_equal(weights, (*library)->arguments()))
    arguments.push_back({type.element, getShape(type), getStoredBytes(weight).data()});
  uint64_t total = 0;
  for (const tenon_type &type : (*library)->results())
    total += getElementSize(type.element) * llvm::product_of(getShape(type));
  if (llvm::Error error = checkMemory(total, "the folded and packed weights"))
    return error;

  std::vector<Array> results;
  SmallVector<void *> buffers;
  for (const tenon_type &type : (*library)->results()) {
    llvm::Expected<Array> result = Array::allocate(type.element, getShape(type));
    if (!result)
      return result.takeError();
    buffers.push_back(results.emplace_back(std::move(*result)).bytes().data());
  }
  // One thread starts no pool, which a process that only compiles has no use for.
  if (llvm::Error error = (*library)->call(arguments, buffers, {.threads = 1}))
    return error;
  return results;
}

FailureOr<SmallVector<DenseElementsAttr>> tenon::evaluate(ArrayRef<Value> values,
                                                          HostCompiler compile) {
  Location loc = values.front().getLoc();
  OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
  SmallVector<Value> weights = outline(values, *module);
  FailureOr<std::unique_ptr<llvm::MemoryBuffer>> library = compile(*module);
  if (failed(library))
    return failure();
  llvm::Expected<std::vector<Array>> results = run((*library)->getBuffer(), weights);
  if (!results)
    return emitError(loc, toString(results.takeError()));

  // Attributes are uniqued, so models that are compiled together share equal ones. Each array goes
  // as soon as it has been copied.
  SmallVector<DenseElementsAttr> contents;
  for (auto [value, result] : llvm::zip_equal(values, *results))
    contents.push_back(getFromBytes(getType(value), Array(std::move(result)).bytes()));
  return contents;
}
