#include "Dialect/Tenon/Tenon.h"
#include "Fuse/Passes.h"
#include "Fuse/Storage.h"
#include "Index/IndexMaps.h"
#include "Scalar/Apply.h"
#include "Scalar/ElementOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/TypeUtilities.h"

namespace tenon {
#define GEN_PASS_DEF_SCALARIZEPASS
#include "Fuse/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

/// Up to a 3x3 matrix is tiny. Up to a 3-vector, no vector unit could do better.
static constexpr int64_t kMaxElements = 9, kBelowAnyVector = 3;
/// The instructions that one op may turn into.
static constexpr int64_t kMaxInstructions = 64;

static bool isTiny(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0 &&
         tensor.getNumElements() <= kMaxElements;
}

static int64_t countElements(Value value) {
  return cast<ShapedType>(value.getType()).getNumElements();
}

/// Whether the source of each element follows from its index alone.
static bool movesStatically(Operation *op) {
  auto isStatic = [](Type type) { return cast<ShapedType>(type).hasStaticShape(); };
  return (isView(op) || isa<stablehlo::PadOp, stablehlo::ConcatenateOp>(op)) &&
         llvm::all_of(op->getOperandTypes(), isStatic);
}

namespace {
class Scalarizer {
public:
  explicit Scalarizer(func::FuncOp function) : b(function.getLoc(), function.getContext()) {}

  void run(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(block)) {
      b.setInsertionPoint(&op);
      b.setLoc(op.getLoc());
      if (isa<scf::WhileOp, scf::IfOp, scf::IndexSwitchOp>(op))
        expandControlFlow(&op);
      else if (isa<scf::YieldOp, scf::ConditionOp>(op))
        op.setOperands(expand(op.getOperands()));
      else if (auto extract = dyn_cast<tensor::ExtractOp>(op))
        forward(extract);
      else if (isWorthUnrolling(&op))
        unroll(&op);
      else if (getKernelKind(&op))
        noteKernelOp(&op);
    }
  }

private:
  bool readsKernelResult(Operation *op) const {
    return llvm::any_of(op->getOperands(),
                        [&](Value operand) { return computed.contains(operand.getDefiningOp()); });
  }

  void noteKernelOp(Operation *op) {
    bool onlyReads = op->getNumOperands() == 0 || movesData(op);
    if (!onlyReads || readsKernelResult(op))
      computed.insert(op);
  }

  bool isWorthUnrolling(Operation *op) {
    if (op->getNumResults() == 0 || !isTiny(op->getResult(0).getType()))
      return false;
    int64_t elements = countElements(op->getResult(0));
    // An op that follows a kernel is better fused into it.
    if (stablehlo::isElementOp(op))
      return elements <= kBelowAnyVector ||
             (!readsKernelResult(op) && elements * getElementOpCost(op) <= kMaxInstructions);
    Type element = getElementTypeOrSelf(op->getResult(0));
    bool isPlainDot = isa<stablehlo::DotGeneralOp>(op) && (element.isF32() || element.isF64()) &&
                      element == getElementTypeOrSelf(op->getOperand(0));
    if ((!isPlainDot && !isa<stablehlo::ReduceOp>(op)) || readsKernelResult(op))
      return false;
    std::optional<int64_t> terms = product(getTermShape(op, context)).getConstant();
    return terms && *terms <= kMaxElements && 2 * elements * *terms <= kMaxInstructions;
  }

  Value getElement(Value tensor, Indices index) {
    while (Operation *op = tensor.getDefiningOp()) {
      if (!movesStatically(op))
        break;
      Source source = getSources(op, index, context).front();
      tensor = source.tensor, index = source.index;
    }
    int64_t position = *linearize(index, context.shapeOf(tensor)).getConstant();
    auto cast = tensor.getDefiningOp<ReshapeOp>();
    if (auto parts = (cast ? cast.getInput() : tensor).getDefiningOp<tensor::FromElementsOp>())
      return parts.getElements()[position];
    if (DenseElementsAttr constant; matchPattern(tensor, m_Constant(&constant)))
      return emitElementConstant(b, constant.getValues<Attribute>()[position],
                                 constant.getElementType());
    auto coordinates = llvm::map_to_vector(index, [&](const Index &coordinate) -> Value {
      return arith::ConstantIndexOp::create(b, *coordinate.getConstant());
    });
    return tensor::ExtractOp::create(b, reinterpret(tensor, getSignless(tensor.getType())),
                                     coordinates);
  }

  static RankedTensorType getSignless(Type type) {
    return cast<RankedTensorType>(type).clone(getScalarType(getElementTypeOrSelf(type)));
  }

  Value reinterpret(Value tensor, Type type) {
    return tensor.getType() == type ? tensor : ReshapeOp::create(b, type, tensor);
  }

  Value assemble(Type type, ValueRange elements) {
    return reinterpret(tensor::FromElementsOp::create(b, getSignless(type), elements), type);
  }

  void forEachIndex(ArrayRef<Index> shape, function_ref<void(const Indices &)> visit) {
    for (int64_t position : llvm::seq(*product(shape).getConstant()))
      visit(delinearize(position, shape));
  }

  /// `values`, with the elements of each tiny tensor in its place.
  SmallVector<Value> expand(ValueRange values) {
    SmallVector<Value> expanded;
    for (Value value : values) {
      if (!isTiny(value.getType())) {
        expanded.push_back(value);
        continue;
      }
      forEachIndex(context.shapeOf(value),
                   [&](const Indices &index) { expanded.push_back(getElement(value, index)); });
    }
    return expanded;
  }

  static SmallVector<Type> expand(TypeRange types) {
    SmallVector<Type> expanded;
    for (Type type : types) {
      if (isTiny(type))
        expanded.append(cast<ShapedType>(type).getNumElements(),
                        getSignless(type).getElementType());
      else
        expanded.push_back(type);
    }
    return expanded;
  }

  /// Replaces `originals` by what their `expanded` form holds.
  void replaceByExpanded(ValueRange originals, ValueRange expanded) {
    for (Value original : originals) {
      bool tiny = isTiny(original.getType());
      size_t count = tiny ? countElements(original) : 1;
      original.replaceAllUsesWith(tiny ? assemble(original.getType(), expanded.take_front(count))
                                       : expanded.front());
      expanded = expanded.drop_front(count);
    }
  }

  void expandControlFlow(Operation *op) {
    OperationState state(op->getLoc(), op->getName(), expand(ValueRange(op->getOperands())),
                         expand(TypeRange(op->getResultTypes())), op->getAttrs());
    for (Region &region : op->getRegions())
      state.addRegion()->takeBody(region);
    Operation *expanded = b.create(state);
    replaceByExpanded(op->getResults(), expanded->getResults());
    op->erase();

    for (Region &region : expanded->getRegions()) {
      Block &block = region.front();
      unsigned count = block.getNumArguments();
      for (Type type : expand(TypeRange(block.getArgumentTypes())))
        block.addArgument(type, expanded->getLoc());
      b.setInsertionPointToStart(&block);
      replaceByExpanded(block.getArguments().take_front(count),
                        block.getArguments().drop_front(count));
      block.eraseArguments(0, count);
      run(block);
    }
  }

  void forward(tensor::ExtractOp op) {
    if (!op.getIndices().empty())
      return;
    op.replaceAllUsesWith(getElement(op.getTensor(), {}));
    op.erase();
  }

  SmallVector<Value> computeElement(Operation *op, const Indices &index) {
    SmallVector<Value> values;
    if (stablehlo::isElementOp(op)) {
      for (Value operand : op->getOperands())
        values.push_back(getElement(operand, Indices(getOperandIndex(operand, index))));
      return {emitElementOp(b, op, values)};
    }
    auto reduce = dyn_cast<stablehlo::ReduceOp>(op);
    if (reduce)
      values = expand(ValueRange(reduce.getInitValues()));
    forEachIndex(getTermShape(op, context), [&](const Indices &point) {
      for (const Source &source : getTerm(op, index, point, context))
        values.push_back(getElement(source.tensor, source.index));
      if (reduce) {
        values = applyRegion(b, reduce.getBody(), values);
        return;
      }
      values = {values.size() == 2
                    ? Value(arith::MulFOp::create(b, values[0], values[1]))
                    : arith::AddFOp::create(b, values[0],
                                            arith::MulFOp::create(b, values[1], values[2]))};
    });
    return values;
  }

  void unroll(Operation *op) {
    SmallVector<SmallVector<Value>> results(op->getNumResults());
    forEachIndex(context.shapeOf(op->getResult(0)), [&](const Indices &index) {
      for (auto [elements, element] : llvm::zip_equal(results, computeElement(op, index)))
        elements.push_back(element);
    });
    for (auto [result, elements] : llvm::zip_equal(op->getResults(), results))
      result.replaceAllUsesWith(assemble(result.getType(), elements));
    op->erase();
  }

  ImplicitLocOpBuilder b;
  IndexContext context;
  /// The ops whose results will come out of kernels' arithmetic.
  DenseSet<Operation *> computed;
};

struct Scalarize : tenon::impl::ScalarizePassBase<Scalarize> {
  void runOnOperation() override {
    for (Block &block : getOperation().getBody())
      Scalarizer(getOperation()).run(block);
    getOperation().walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      if (isOpTriviallyDead(op))
        op->erase();
    });
  }
};
} // namespace
