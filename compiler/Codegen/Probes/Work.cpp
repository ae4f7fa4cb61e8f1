#include "Codegen/Probes/Work.h"

#include "Core/Index/IndexMaps.h"
#include "Dialect/Tenon/Extents.h"
#include "tenon/Dialect/CHLO.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace tenon;
using namespace stablehlo;

static bool isDynamic(Type type) {
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped && !shaped.hasStaticShape();
}

static double getSize(Value tensor) { return cast<ShapedType>(tensor.getType()).getNumElements(); }

static double getBytes(Value tensor, double elements) {
  return elements * getElementBytes(getElementTypeOrSelf(tensor));
}

static bool isComplex(Value tensor) { return isa<ComplexType>(getElementTypeOrSelf(tensor)); }

static bool isTranscendental(Operation *op) {
  if (isa<chlo::ChloDialect>(op->getDialect()))
    return !isa<chlo::ConjOp, chlo::SquareOp, chlo::NextAfterOp>(op);
  // StableHLO lets a program choose the accuracy of all the others.
  return isa<Atan2Op, PowOp>(op) ||
         llvm::is_contained(op->getName().getAttributeNames(), "result_accuracy");
}

std::optional<Work> tenon::countBuffers(FunctionType signature) {
  Work work;
  for (Type type : llvm::concat<const Type>(signature.getInputs(), signature.getResults())) {
    if (isDynamic(type))
      return std::nullopt;
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      work.bytes += double(tensor.getNumElements()) * getElementBytes(tensor.getElementType());
  }
  return work;
}

namespace {
/// Goes from a kernel's results to its arguments, noting how many elements of each tensor are
/// needed. An element counts once, however often the code computes or loads it.
class Counter {
public:
  Work count(Block &body) {
    for (Value result : body.back().getOperands()) {
      Operation *producer = result.getDefiningOp();
      if (!producer || countUpdatedOperands(producer) == 0)
        work.bytes += getBytes(result, getSize(result));
    }
    visit(body);
    for (Value argument : body.getArguments())
      work.bytes += getBytes(argument, needed.lookup(argument));
    return work;
  }

  Work count(Operation *op) {
    need(op->getResults());
    visit(op);
    work.bytes = 0;
    return work;
  }

private:
  void need(ValueRange tensors, double elements = INFINITY) {
    for (Value tensor : tensors)
      needed[tensor] = std::min(getSize(tensor), needed.lookup(tensor) + elements);
  }

  void addFlops(double flops, Value tensor) {
    *work.flops += flops;
    if (getBytes(tensor, 1) == (isComplex(tensor) ? 16 : 8))
      work.wideFlops += flops;
  }

  /// Counts `times` runs of `op` on one element, if it is floating-point arithmetic.
  void addArithmetic(Operation *op, double times) {
    if (!isElementOp(op) ||
        isa<ConvertOp, BitcastConvertOp, SelectOp, RealOp, ImagOp, ComplexOp>(op))
      return;
    Value result = op->getResult(0);
    if (isComplex(result))
      times *= isa<MulOp>(op) ? 6 : 2;
    else if (!isa<FloatType>(getElementTypeOrSelf(result)))
      return;
    else if (isa<FmaOp>(op))
      times *= 2;
    addFlops(times, result);
    if (isTranscendental(op))
      work.transcendentals += times;
  }

  void addRegions(Operation *op, double times) {
    for (Region &region : op->getRegions())
      region.walk([&](Operation *nested) { addArithmetic(nested, times); });
  }

  void visit(Block &block) {
    for (Operation &op : llvm::reverse(block))
      visit(&op);
  }

  void visit(Operation *op) {
    double elements = 0;
    for (Value result : op->getResults())
      elements = std::max(elements, needed.lookup(result));
    if (auto stage = dyn_cast<StageOp>(op)) {
      visit(*stage.getBody());
    } else if (isElementOp(op) || movesData(op)) {
      addArithmetic(op, elements);
      need(op->getOperands(), elements);
    } else if (accumulates(op)) {
      visitAccumulation(op, elements);
    } else if (countUpdatedOperands(op) != 0) {
      visitUpdate(op);
    } else {
      need(op->getOperands());
      if (isa<ScanOp>(op))
        addRegions(op, elements);
      else if (auto scatter = dyn_cast<SelectAndScatterOp>(op))
        addRegions(op, getSize(scatter.getSource()));
      else if (auto dft = dyn_cast<DftOp>(op))
        visitTransform(dft);
    }
  }

  void visitAccumulation(Operation *op, double elements) {
    double terms = elements * estimate(product(getTermShape(op, indices)));
    need(op->getOperands(), terms);
    addRegions(op, terms);
    if (isa<DotGeneralOp, ConvolutionOp>(op))
      addFlops(terms * (isComplex(op->getResult(0)) ? 8 : 2), op->getResult(0));
  }

  /// Only the updated elements are written, and read if they are combined with the updates.
  void visitUpdate(Operation *op) {
    auto scatter = dyn_cast<ScatterOp>(op);
    double updates = getSize(scatter ? scatter.getUpdates().front() : op->getOperand(1));
    for (OpResult result : op->getResults()) {
      unsigned number = result.getResultNumber();
      work.bytes += getBytes(result, std::min(updates, getSize(result)));
      if (scatter && !op->getRegion(0).getArgument(number).use_empty())
        need(op->getOperand(number), updates);
    }
    need(op->getOperands().drop_front(op->getNumResults()));
    addRegions(op, updates);
  }

  /// By convention, 5 n log2(n) operations, and half as many for real data.
  void visitTransform(DftOp dft) {
    double perElement = (dft.isReal() ? 2.5 : 5) * std::log2(std::max<int64_t>(dft.getLength(), 1));
    addFlops(perElement * dft.getSignalType().getNumElements(), dft.getResult());
  }

  Work work{.flops = 0};
  DenseMap<Value, double> needed;
  IndexContext indices;
};
} // namespace

std::optional<Work> tenon::countWork(KernelOp kernel) {
  Block &body = *kernel.getBody();
  if (kernel.getKind() == KernelKind::Foreign)
    return countBuffers(FunctionType::get(kernel.getContext(), body.getArgumentTypes(),
                                          body.back().getOperandTypes()));
  auto checkShapes = [](Operation *op) {
    return WalkResult(failure(llvm::any_of(op->getOperandTypes(), isDynamic)));
  };
  if (body.walk(checkShapes).wasInterrupted())
    return std::nullopt;
  return Counter().count(body);
}

std::optional<Work> tenon::countArithmetic(Operation *op) {
  auto isStatic = [](Type type) { return isa<RankedTensorType>(type) && !isDynamic(type); };
  if (!llvm::all_of(op->getOperandTypes(), isStatic) ||
      !llvm::all_of(op->getResultTypes(), isStatic))
    return std::nullopt;
  return Counter().count(op);
}
