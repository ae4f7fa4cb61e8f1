#include "Base/Library/Elements.h"
#include "Base/Weights/Match.h"
#include "Core/Ops/ArgumentNames.h"
#include "Core/Ops/Arguments.h"
#include "Core/Ops/ConstantBytes.h"
#include "Core/Ops/PlatformIndex.h"
#include "Core/Ops/Tuples.h"
#include "Phases/Specialize/Entry.h"
#include "Phases/Specialize/Passes.h"
#include "tenon/Dialect/StableHLO.h"
#include "tenon/ElementType.h"

#include "mlir/IR/AsmState.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace tenon {
#define GEN_PASS_DEF_BINDPASS
#include "Phases/Specialize/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;
using llvm::Error;
using llvm::Expected;

namespace {

/// Smaller tensors are copied into attributes, which every pattern can read and compare.
constexpr size_t kResourceBytes = 1024;

/// The entry's arguments that are arrays, and what becomes of each.
struct Plan {
  explicit Plan(func::FuncOp entry) {
    size_t position = 0;
    for (auto [argument, traced] : llvm::zip(entry.getArguments(), getTracedArguments(entry))) {
      unsigned number = argument.getArgNumber();
      if (number == 0 && takesPlatformIndex(entry))
        continue;
      if (auto type = dyn_cast<RankedTensorType>(argument.getType())) {
        auto given = entry.getArgAttrOfType<StringAttr>(number, kArgumentNameAttrName);
        bool isOnlyPassedOn = argument.hasOneUse() && traced.use_empty() && type.hasStaticShape();
        arguments.push_back(argument);
        parameters.push_back({given ? given.str() : llvm::join(getSteps(traced), "."), position,
                              /*isUsed=*/!argument.use_empty() && !isOnlyPassedOn});
      }
      position += llvm::count_if(getLeafTypes(argument.getType()), llvm::IsaPred<TensorType>);
    }
    matches.resize(arguments.size());
    bound.resize(entry.getNumArguments());
  }

  Error match(const BindOptions &options) {
    if (options.empty())
      return Error::success();
    if (Error error = listTensors(options.files, options.arrays).moveInto(tensors))
      return error;
    if (Error error = matchTensors(parameters, tensors).moveInto(matches))
      return error;
    for (auto [argument, match] : llvm::zip_equal(arguments, matches))
      bound[argument.getArgNumber()] = match.isBound;
    return Error::success();
  }

  std::vector<BlockArgument> arguments;
  std::vector<Parameter> parameters;
  std::vector<Match> matches;
  std::vector<NamedTensor> tensors;
  /// By the argument's number.
  llvm::BitVector bound;
};

LogicalResult report(func::FuncOp entry, Error error) {
  if (error)
    return emitError(UnknownLoc::get(entry.getContext()), toString(std::move(error)));
  return success();
}

bool isDonated(func::FuncOp entry, unsigned number) {
  auto isDonor = entry.getArgAttrOfType<BoolAttr>(number, kDonorAttrName);
  return entry.getArgAttr(number, kAliasedResultAttrName) || (isDonor && isDonor.getValue());
}

/// Copies `data` only if it is misaligned, or has bits set that its narrow elements do not use.
Expected<TensorData> normalize(TensorData data) {
  unsigned bits = Format(data.element).bits;
  auto clean = [&](char byte) -> char { return bits == 1 ? byte != 0 : byte & ((1 << bits) - 1); };
  bool isClean = bits >= 8 || llvm::all_of(data.bytes, [&](char c) { return clean(c) == c; });
  if (isClean && isAddrAligned(llvm::Align(getElementAlignment(data.element)), data.bytes.data()))
    return data;
  Expected<Array> copy = Array::allocate(data.element, data.shape);
  if (!copy)
    return copy.takeError();
  if (isClean)
    llvm::copy(data.bytes, copy->bytes().begin());
  else
    llvm::transform(data.bytes, copy->bytes().begin(), clean);
  return TensorData::own(std::move(*copy));
}

ElementsAttr makeAttribute(RankedTensorType type, const TensorData &data, StringRef name) {
  if (data.bytes.size() < kResourceBytes)
    return getFromBytes(type, data.bytes);
  // The key is printed in dumps, which must parse again.
  std::string key = "weight_" + name.str();
  std::replace_if(key.begin(), key.end(), [](char c) { return !llvm::isAlnum(c); }, '_');
  return DenseResourceElementsAttr::get(
      type, key,
      UnmanagedAsmResourceBlob::allocateWithAlign(data.bytes, getElementAlignment(data.element),
                                                  [owner = data.owner](void *, size_t, size_t) {}));
}

Expected<ElementsAttr> readValue(func::FuncOp entry, BlockArgument argument,
                                 const NamedTensor &tensor) {
  auto type = cast<RankedTensorType>(getStoredType(argument.getType()));
  auto element = findElement(type.getElementType());
  if (isDonated(entry, argument.getArgNumber()))
    return llvm::createStringError("the argument is donated, and a constant cannot be updated");
  if (!element || !type.hasStaticShape())
    return llvm::createStringError(
        llvm::formatv("the argument is {0}, and a constant needs {1}", Type(type),
                      element ? "a static shape" : "a supported element type"));
  Expected<TensorData> data = tensor.read(*element);
  if (!data)
    return data.takeError();
  if (data->element != *element || ArrayRef(data->shape) != type.getShape())
    return llvm::createStringError(llvm::formatv("the argument is {0}, and the tensor is {1}",
                                                 Type(type),
                                                 formatType(data->element, data->shape)));
  if (!data->doubt.empty())
    emitWarning(UnknownLoc::get(entry.getContext()), tensor.describe() + ": " + data->doubt);
  Expected<TensorData> normal = normalize(std::move(*data));
  if (!normal)
    return normal.takeError();
  return makeAttribute(type, *normal, tensor.name);
}

/// A value for an argument that is passed on, but never read.
ElementsAttr getZeros(Type type) {
  // Zero bytes, as many as the widest element has.
  static constexpr char kZeros[32] = {};
  auto stored = cast<RankedTensorType>(getStoredType(type));
  auto complex = dyn_cast<ComplexType>(stored.getElementType());
  Type part = complex ? complex.getElementType() : stored.getElementType();
  size_t bytes = llvm::divideCeil(part.isIndex() ? 64 : part.getIntOrFloatBitWidth(), 8);
  return DenseElementsAttr::getFromRawBuffer(stored, {kZeros, complex ? 2 * bytes : bytes});
}

Error replaceWithConstants(func::FuncOp entry, Plan &plan) {
  auto builder = OpBuilder::atBlockBegin(&entry.front());
  for (auto [argument, parameter, match] :
       llvm::zip_equal(plan.arguments, plan.parameters, plan.matches)) {
    if (!match.isBound || (!match.tensor && argument.use_empty()))
      continue;
    Expected<ElementsAttr> value =
        match.tensor ? readValue(entry, argument, *match.tensor) : getZeros(argument.getType());
    if (!value)
      return llvm::createStringError("cannot bind " + parameter.describe() + " to " +
                                     match.tensor->describe() + ": " + toString(value.takeError()));
    argument.replaceAllUsesWith(
        stablehlo::ConstantOp::create(builder, argument.getLoc(), argument.getType(), *value));
  }
  return Error::success();
}

/// One at a time, the attributes would take quadratic time and memory.
void nameArguments(func::FuncOp entry, const Plan &plan) {
  SmallVector<DictionaryAttr> all;
  entry.getAllArgAttrs(all);
  for (auto [argument, parameter] : llvm::zip_equal(plan.arguments, plan.parameters)) {
    if (parameter.name.empty())
      continue;
    NamedAttrList attributes(all[argument.getArgNumber()]);
    attributes.set(kArgumentNameAttrName, StringAttr::get(entry.getContext(), parameter.name));
    all[argument.getArgNumber()] = attributes.getDictionary(entry.getContext());
  }
  entry.setAllArgAttrs(all);
}

std::vector<BoundArgument> describe(const Plan &plan) {
  std::vector<BoundArgument> bound;
  for (auto [argument, parameter, match] :
       llvm::zip_equal(plan.arguments, plan.parameters, plan.matches))
    if (match.isBound)
      bound.push_back({parameter.name.empty() ? parameter.describe() : parameter.name,
                       llvm::formatv("{0}", argument.getType()),
                       match.tensor ? match.tensor->describe() : ""});
  return bound;
}

struct BindPass : tenon::impl::BindPassBase<BindPass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<func::FuncOp> entry = findEntry(getOperation(), {function});
    if (failed(entry) || failed(bind(*entry)))
      signalPassFailure();
  }

  LogicalResult bind(func::FuncOp entry) {
    options.files.assign(files.begin(), files.end());
    if (!options.empty() && !SymbolTable::symbolKnownUseEmpty(entry, entry->getParentRegion()))
      return emitError(entry.getLoc(), "cannot bind the arguments of a function that is called");
    Plan plan(entry);
    if (failed(report(entry, plan.match(options))) ||
        failed(report(entry, replaceWithConstants(entry, plan))))
      return failure();
    if (options.report)
      options.report->bound = describe(plan);
    nameArguments(entry, plan);
    return plan.bound.any() ? entry.eraseArguments(plan.bound) : success();
  }

  BindOptions options;
};

} // namespace

std::unique_ptr<Pass> tenon::createBindPass(StringRef function, const BindOptions &options) {
  auto pass = std::make_unique<BindPass>(
      BindPassOptions{function.str(), {options.files.begin(), options.files.end()}});
  pass->options = options;
  return pass;
}

std::vector<std::string> tenon::findArgumentNames(func::FuncOp entry) {
  Plan plan(entry);
  std::vector<std::string> names(entry.getNumArguments());
  for (auto [argument, parameter] : llvm::zip_equal(plan.arguments, plan.parameters))
    names[argument.getArgNumber()] = parameter.name;
  return names;
}

FailureOr<llvm::BitVector> tenon::findBoundArguments(func::FuncOp entry,
                                                     const BindOptions &options) {
  if (options.empty())
    return llvm::BitVector(entry.getNumArguments());
  Plan plan(entry);
  if (failed(report(entry, plan.match(options))))
    return failure();
  return plan.bound;
}
