// Checks a call against its routine and hands it to the kernel. The program is not trusted, and
// LAPACK believes whatever it is told.

#include "Lapack/Targets.h"
#include "tenon/JaxAttributes.h"

#include <deque>

using namespace mlir;
using namespace tenon;
using namespace tenon::lapack;
using stablehlo::CustomCallOp;

static XLA_FFI_DataType getDataType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor)
    return XLA_FFI_DataType_INVALID;
  Type element = tensor.getElementType();
  auto complex = dyn_cast<ComplexType>(element);
  Type real = complex ? complex.getElementType() : element;
  if (real.isF32())
    return complex ? XLA_FFI_DataType_C64 : XLA_FFI_DataType_F32;
  if (real.isF64())
    return complex ? XLA_FFI_DataType_C128 : XLA_FFI_DataType_F64;
  return element.isSignlessInteger(32) ? XLA_FFI_DataType_S32 : XLA_FFI_DataType_INVALID;
}

std::optional<XLA_FFI_DataType> lapack::getMatrixType(CustomCallOp op) {
  if (op.getInputs().empty())
    return std::nullopt;
  XLA_FFI_DataType type = getDataType(op.getInputs().front().getType());
  if (type == XLA_FFI_DataType_INVALID || type == XLA_FFI_DataType_S32)
    return std::nullopt;
  return type;
}

DenseIntElementsAttr lapack::getLayout(Builder &builder, int64_t rank, bool isMatrix) {
  auto order = llvm::to_vector(llvm::reverse(llvm::seq(rank)));
  if (isMatrix)
    std::swap(order[0], order[1]);
  return builder.getIndexTensorAttr(order);
}

FailureOr<OperandRange> lapack::getShapeOperands(CustomCallOp op, PatternRewriter &rewriter) {
  Attribute attribute = op->getAttr(kShapeOperands);
  if (!attribute)
    return op.getInputs().take_back(0);
  auto indices = dyn_cast<DenseIntElementsAttr>(attribute);
  int64_t end = op.getNumOperands(), begin = end - op.getNumResults();
  auto isShapeOf = [](Type shape, Type result) {
    auto vector = dyn_cast<RankedTensorType>(shape), tensor = dyn_cast<RankedTensorType>(result);
    return vector && tensor && vector.getElementType().isInteger() &&
           vector.getShape() == ArrayRef(tensor.getRank());
  };
  if (begin < 0 || !indices ||
      !llvm::all_of_zip(
          indices, llvm::seq(begin, end),
          [](const APInt &found, int64_t index) { return found == index; }) ||
      !llvm::all_of_zip(op.getInputs().drop_front(begin).getTypes(), op.getResultTypes(),
                        isShapeOf))
    return rewriter.notifyMatchFailure(
        op, "expects " + kShapeOperands + " to list the last operands, one shape for each result");
  return op.getInputs().drop_front(begin);
}

namespace {
class Lowering {
public:
  Lowering(CustomCallOp op, PatternRewriter &rewriter) : op(op), rewriter(rewriter) {}

  LogicalResult run(std::optional<InstructionSet> instructions, Routine routine,
                    XLA_FFI_DataType type) {
    FailureOr<OperandRange> shapeOperands = getShapeOperands(op, rewriter);
    if (failed(shapeOperands))
      return failure();
    SmallVector<Array> operands = describe(op.getInputs().drop_back(shapeOperands->size()));
    SmallVector<Array> results = describe(op.getResults());
    Call call{routine, type, operands, results, {}};
    if (failed(readOptions(call)))
      return failure();
    if (Message message; !checkArrays(call, message))
      return decline(message.text);
    if (failed(checkLayouts(call)) || failed(checkAliases(call)))
      return failure();
    if (instructions)
      if (std::optional<LogicalResult> result = lowerToOwnKernel(*instructions, call, op, rewriter))
        return *result;
    shrinkIdleResults(call, *shapeOperands);
    return replaceWithNativeCall(op, getKernel(routine, type), rewriter);
  }

private:
  LogicalResult decline(const Twine &reason) { return rewriter.notifyMatchFailure(op, reason); }

  SmallVector<Array> describe(ValueRange values) {
    return llvm::map_to_vector(values.getTypes(), [&](Type type) {
      std::vector<int64_t> &shape = shapes.emplace_back();
      if (auto tensor = dyn_cast<RankedTensorType>(type))
        for (int64_t extent : tensor.getShape())
          shape.push_back(ShapedType::isDynamic(extent) ? kUnknown : extent);
      return Array{getDataType(type), shape, nullptr};
    });
  }

  LogicalResult readOptions(Call &call) {
    NamedAttrList rest(getBackendConfig(op));
    for (const Option &option : getOptions(call.routine)) {
      auto value = dyn_cast_or_null<IntegerAttr>(rest.erase(option.name));
      StringRef letters = option.letters;
      if (!value || !(option.letters ? value.getType().isUnsignedInteger(8)
                                     : value.getType().isSignlessInteger(32)))
        return decline("expects an attribute '" + Twine(option.name) + "' of type " +
                       (option.letters ? "ui8" : "i32"));
      int32_t number = value.getValue().getZExtValue();
      if (option.letters && !letters.contains(static_cast<char>(number)))
        return decline("expects '" + Twine(option.name) + "' to be the code of a letter in '" +
                       letters + "', found " + Twine(number));
      call.options.*option.field = number;
    }
    if (!rest.empty())
      return decline("takes no attribute '" + rest.begin()->getName().getValue() + "'");
    return success();
  }

  LogicalResult checkLayouts(const Call &call) {
    ArrayAttr operands = op.getOperandLayoutsAttr(), results = op.getResultLayoutsAttr();
    if (!operands)
      return decline("expects layouts that make its matrices column-major, found none");
    for (auto [i, array] : llvm::enumerate(call.operands))
      if (failed(checkLayout(call, "operand " + Twine(i), array, operands[i])))
        return failure();
    for (auto [i, array] : llvm::enumerate(call.results))
      if (call.computes(i) && failed(checkLayout(call, "result " + Twine(i), array, results[i])))
        return failure();
    return success();
  }

  LogicalResult checkLayout(const Call &call, const Twine &name, const Array &array,
                            Attribute found) {
    size_t rank = array.shape.size();
    Attribute expected = getLayout(rewriter, rank, rank == call.getMatrix().shape.size());
    if (found == expected)
      return success();
    return rewriter.notifyMatchFailure(op, [&](Diagnostic &reason) {
      reason << "expects " << name << " to have the layout " << expected << ", found " << found;
    });
  }

  /// Any other alias would let the routine overwrite what it has yet to read.
  LogicalResult checkAliases(const Call &call) {
    for (auto alias :
         op.getOutputOperandAliases().getAsRange<stablehlo::OutputOperandAliasAttr>()) {
      ArrayRef<int64_t> path = alias.getOutputTupleIndices();
      int64_t result = path.empty() ? 0 : path.front();
      if (alias.getOperandIndex() != result || !call.updates(result))
        return decline("cannot put result " + Twine(result) + " in the place of operand " +
                       Twine(alias.getOperandIndex()));
    }
    return success();
  }

  /// JAX declares even the results that it turns off at their full size: the singular values of a
  /// tall matrix come with a square one of its height. Those that are not used need no memory.
  void shrinkIdleResults(const Call &call, OperandRange shapeOperands) {
    for (OpResult result : op.getResults()) {
      unsigned position = result.getResultNumber();
      if (call.computes(position) || !result.use_empty())
        continue;
      auto type = cast<RankedTensorType>(result.getType());
      SmallVector<int64_t> empty(type.getRank(), 0);
      rewriter.modifyOpInPlace(op, [&] {
        result.setType(RankedTensorType::get(empty, type.getElementType()));
        if (shapeOperands.empty())
          return;
        auto zeros = rewriter.getZeroAttr(shapeOperands[position].getType());
        op->setOperand(shapeOperands.getBeginOperandIndex() + position,
                       stablehlo::ConstantOp::create(rewriter, op.getLoc(), zeros));
      });
    }
  }

  CustomCallOp op;
  PatternRewriter &rewriter;
  /// What the arrays of the call point to.
  std::deque<std::vector<int64_t>> shapes;
};
} // namespace

LogicalResult lapack::lowerCall(std::optional<InstructionSet> instructions, Routine routine,
                                XLA_FFI_DataType type, CustomCallOp op, PatternRewriter &rewriter) {
  return Lowering(op, rewriter).run(instructions, routine, type);
}
