#include "Core/Index/IndexMaps.h"
#include "Core/Index/KernelKind.h"
#include "Core/Ops/Steering.h"
#include "Core/Ops/Updates.h"
#include "Core/Scalar/Apply.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Fuse/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/SaveAndRestore.h"

namespace tenon {
#define GEN_PASS_DEF_SCALARIZEPASS
#include "Phases/Fuse/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static int64_t countElements(Value value) {
  return cast<ShapedType>(value.getType()).getNumElements();
}

/// Whether the source of each element follows from its index alone.
static bool movesStatically(Operation *op) {
  auto isStatic = [](Type type) { return cast<ShapedType>(type).hasStaticShape(); };
  return (isView(op) || isa<stablehlo::PadOp, stablehlo::ConcatenateOp>(op)) &&
         llvm::all_of(op->getOperandTypes(), isStatic);
}

/// The start indices of a dynamic slice or update, and otherwise none.
static ValueRange getStarts(Operation *op) {
  if (auto slice = dyn_cast<stablehlo::DynamicSliceOp>(op))
    return slice.getStartIndices();
  if (auto update = dyn_cast<stablehlo::DynamicUpdateSliceOp>(op))
    return update.getStartIndices();
  return {};
}

namespace {
class Scalarizer {
public:
  Scalarizer(func::FuncOp function, Tuning::Scalars limits)
      : b(function.getLoc(), function.getContext()), limits(limits) {}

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
      else if (joinsScalars(&op) || isWorthUnrolling(&op))
        unroll(&op);
      else if (getKernelKind(&op))
        noteKernelOp(&op);
    }
  }

private:
  bool isTiny(Type type) const {
    auto tensor = dyn_cast<RankedTensorType>(type);
    return tensor && tensor.hasStaticShape() && tensor.getNumElements() > 0 &&
           tensor.getNumElements() <= limits.maxElements;
  }

  bool readsKernelResult(Operation *op) const {
    return llvm::any_of(op->getOperands(),
                        [&](Value operand) { return computed.contains(operand.getDefiningOp()); });
  }

  void noteKernelOp(Operation *op) {
    bool onlyReads = op->getNumOperands() == 0 || movesData(op) || getFixedWindow(op);
    if (!onlyReads || readsKernelResult(op))
      computed.insert(op);
  }

  /// Storing scalars side by side needs no kernel.
  bool joinsScalars(Operation *op) {
    auto holdsScalars = [](Value piece) {
      Operation *source = piece.getDefiningOp();
      while (source && isView(source))
        source = source->getOperand(0).getDefiningOp();
      return isa_and_present<tensor::FromElementsOp>(source);
    };
    return isa<stablehlo::ConcatenateOp>(op) && movesStatically(op) &&
           countElements(op->getResult(0)) <= limits.maxInstructions &&
           llvm::all_of(op->getOperands(), holdsScalars);
  }

  bool isWorthUnrolling(Operation *op) {
    if (op->getNumResults() == 0 || !isTiny(op->getResult(0).getType()) || TileSizes::of(op))
      return false;
    int64_t elements = countElements(op->getResult(0));
    // The positions in a tiny tensor fit any index of a byte or more.
    if (ValueRange starts = getStarts(op); !starts.empty())
      return isTiny(op->getOperand(0).getType()) &&
             llvm::all_of(op->getOperandTypes(), [&](Type type) { return isTiny(type); }) &&
             getElementTypeOrSelf(starts[0]).getIntOrFloatBitWidth() >= 8;
    // An op that follows a kernel is better fused into it.
    if (stablehlo::isElementOp(op))
      return elements <= limits.maxSubvectorElements ||
             (!readsKernelResult(op) && elements * getElementOpCost(op) <= limits.maxInstructions);
    Type element = getElementTypeOrSelf(op->getResult(0));
    bool isPlainDot = isa<stablehlo::DotGeneralOp>(op) && (element.isF32() || element.isF64()) &&
                      element == getElementTypeOrSelf(op->getOperand(0));
    if ((!isPlainDot && !isa<stablehlo::ReduceOp>(op)) || readsKernelResult(op))
      return false;
    std::optional<int64_t> terms = product(getTermShape(op, context)).getConstant();
    return terms && *terms <= limits.maxElements && 2 * elements * *terms <= limits.maxInstructions;
  }

  Value getElement(Value tensor, Indices index) {
    while (Operation *op = tensor.getDefiningOp()) {
      if (std::optional<Dims> starts = getFixedWindow(op)) {
        Indices inWindow = index;
        bool isInside = true;
        for (auto [coordinate, start, size] :
             llvm::zip_equal(inWindow, *starts, getSizes(op->getOperand(1)))) {
          coordinate = coordinate - start;
          isInside &= uint64_t(*coordinate.getConstant()) < uint64_t(size);
        }
        tensor = op->getOperand(isInside), index = isInside ? inWindow : index;
        continue;
      }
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
    if (auto iota = tensor.getDefiningOp<stablehlo::IotaOp>())
      return applyElementOp(
          b, stablehlo::ConvertOp::getOperationName(),
          Value(arith::ConstantIntOp::create(b, *index[iota.getIotaDimension()].getConstant(), 32)),
          b.getI32Type(), getElementTypeOrSelf(iota));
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

  SmallVector<Type> expand(TypeRange types) {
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

  /// Whether `loop` carries a short vector, and never takes one apart or mixes its elements.
  bool suitsVectors(Operation *loop) const {
    auto isShortVector = [&](Type type) {
      return isTiny(type) && cast<ShapedType>(type).getNumElements() > limits.maxSubvectorElements;
    };
    auto check = [&](Operation *op) {
      bool reads = llvm::any_of(op->getOperandTypes(), isShortVector);
      if (isa<stablehlo::DynamicUpdateSliceOp, stablehlo::DynamicSliceOp, stablehlo::SliceOp>(op))
        return WalkResult(failure(isTiny(op->getOperand(0).getType()) && reads));
      return WalkResult(success(stablehlo::isElementOp(op) ||
                                isa<scf::SCFDialect>(op->getDialect()) ||
                                isa<stablehlo::ReshapeOp, stablehlo::BroadcastInDimOp>(op) ||
                                (!reads && (op->getNumOperands() == 0 ||
                                            !llvm::any_of(op->getResultTypes(), isShortVector)))));
    };
    return isa<scf::WhileOp>(loop) && llvm::any_of(loop->getResultTypes(), isShortVector) &&
           !loop->walk(check).wasInterrupted();
  }

  void expandControlFlow(Operation *op) {
    llvm::SaveAndRestore inside(limits.maxElements, suitsVectors(op) ? limits.maxSubvectorElements
                                                                     : limits.maxElements);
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

  /// An element of a dynamic slice or update, chosen among those that each position of the window
  /// would give. The last position that is not past the start is the clamped start.
  Value chooseElement(Operation *op, const Indices &index) {
    bool updates = isa<stablehlo::DynamicUpdateSliceOp>(op);
    Value whole = op->getOperand(0), part = updates ? op->getOperand(1) : op->getResult(0), chosen;
    Indices window = context.shapeOf(part), positions = context.shapeOf(whole);
    for (auto [count, size] : llvm::zip_equal(positions, window))
      count = count - size + 1;
    forEachIndex(positions, [&](const Indices &position) {
      Indices moved = index;
      bool isInWindow = true;
      for (auto [coordinate, start, size] : llvm::zip_equal(moved, position, window)) {
        coordinate = updates ? coordinate - start : coordinate + start;
        isInWindow &= uint64_t(*coordinate.getConstant()) < uint64_t(*size.getConstant());
      }
      Value element = !updates     ? getElement(whole, moved)
                      : isInWindow ? getElement(part, moved)
                                   : getElement(whole, index);
      chosen =
          chosen ? arith::SelectOp::create(b, hasReached(op, position), element, chosen) : element;
    });
    return chosen;
  }

  Value hasReached(Operation *op, const Indices &position) {
    Value all = arith::ConstantIntOp::create(b, 1, 1);
    for (auto [start, coordinate] : llvm::zip_equal(getStarts(op), position)) {
      if (coordinate == 0)
        continue;
      auto atLeast = getElementTypeOrSelf(start).isUnsignedInteger() ? arith::CmpIPredicate::uge
                                                                     : arith::CmpIPredicate::sge;
      Value value = getElement(start, {});
      Value bound = arith::ConstantIntOp::create(b, value.getType(), *coordinate.getConstant());
      all = b.createOrFold<arith::AndIOp>(arith::CmpIOp::create(b, atLeast, value, bound), all);
    }
    return all;
  }

  SmallVector<Value> computeElement(Operation *op, const Indices &index) {
    if (isa<stablehlo::ConcatenateOp>(op))
      return {getElement(op->getResult(0), index)};
    if (!getStarts(op).empty())
      return {chooseElement(op, index)};
    SmallVector<Value> values;
    if (stablehlo::isElementOp(op)) {
      for (Value operand : op->getOperands())
        values.push_back(getElement(operand, Indices(getOperandIndex(operand, index))));
      return {emitElementOp(b, op, values)};
    }
    auto reduce = dyn_cast<stablehlo::ReduceOp>(op);
    if (reduce)
      values = expand(ValueRange(reduce.getInitValues()));
    else
      values = {
          arith::ConstantOp::create(b, b.getZeroAttr(getElementTypeOrSelf(op->getResult(0))))};
    forEachIndex(getTermShape(op, context), [&](const Indices &point) {
      for (const Source &source : getTerm(op, index, point, context))
        values.push_back(getElement(source.tensor, source.index));
      if (reduce) {
        values = applyRegion(b, reduce.getBody(), values);
        return;
      }
      values = {
          arith::AddFOp::create(b, values[0], arith::MulFOp::create(b, values[1], values[2]))};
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
  Tuning::Scalars limits;
  IndexContext context;
  /// The ops whose results will come out of kernels' arithmetic.
  DenseSet<Operation *> computed;
};

struct Scalarize : tenon::impl::ScalarizePassBase<Scalarize> {
  explicit Scalarize(const Tuning &tuning) : tuning(tuning) {}

  void runOnOperation() override {
    for (Block &block : getOperation().getBody())
      Scalarizer(getOperation(), tuning.scalars).run(block);
    getOperation().walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
      if (isOpTriviallyDead(op))
        op->erase();
    });
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> tenon::createScalarizePass(const Tuning &tuning) {
  return std::make_unique<Scalarize>(tuning);
}
