// Pads and slices by amounts that are extents.
#include "Core/Extents/Rules.h"
#include "Core/Ops/Builder.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

static SmallVector<Value> buildStarts(OpBuilder &builder, Operation *op,
                                      ArrayRef<AffineExpr> starts) {
  TensorBuilder b(builder, op);
  return llvm::map_to_vector(starts, [&](AffineExpr start) {
    auto constant = dyn_cast<AffineConstantExpr>(start);
    return constant ? b.scalar(builder.getI64Type(), constant.getValue())
                    : buildExtentValue(builder, op->getLoc(), start, builder.getI64Type());
  });
}

Value buildSlice(Operation *op, Value value, ArrayRef<AffineExpr> starts,
                 ArrayRef<AffineExpr> shape) {
  OpBuilder builder(op);
  TensorBuilder b(builder, op);
  if (std::optional<Dims> known = getConstants(starts))
    return b.sliceToShape(value, *known, shape, Dims(shape.size(), 1));
  return b.dynamicSliceToShape(value, buildStarts(builder, op, starts), shape);
}

Value buildPad(Operation *op, Value value, Value fill, ArrayRef<AffineExpr> low,
               ArrayRef<AffineExpr> high, ArrayRef<int64_t> interior, ExtentSolver &solver) {
  AffineExpr zero = solver.getConstant(0);
  Extents dilated = solver.getShape(value), grown, shape, before, skipped;
  for (auto [extent, first, last, gap] : llvm::zip_equal(dilated, low, high, interior)) {
    extent = solver.resolve(extent + getMax(solver, extent - 1, zero) * gap);
    before.push_back(getMax(solver, first, zero));
    skipped.push_back(solver.resolve(before.back() - first));
    grown.push_back(solver.resolve(before.back() + extent + getMax(solver, last, zero)));
    shape.push_back(solver.resolve(first + extent + last));
    solver.requireAtLeast(op, shape.back(), zero);
  }
  OpBuilder builder(op);
  TensorBuilder b(builder, op);
  if (Dims zeros(shape.size(), 0); interior != ArrayRef(zeros))
    value = PadOp::create(builder, op->getLoc(), getTensorType(dilated, getElementType(value)),
                          value, fill, zeros, zeros, interior);
  // Negative amounts cut the result of the positive ones.
  value = b.dynamicUpdateSlice(b.broadcast(fill, grown), value, buildStarts(builder, op, before));
  return buildSlice(op, value, skipped, shape);
}

Dims padAhead(Operation *op, MutableArrayRef<Value> inputs, ValueRange fills, Extents low,
              Extents high, MutableArrayRef<int64_t> dilations, ExtentSolver &solver) {
  if (!getConstants(low) || !getConstants(high)) {
    Dims interior =
        llvm::map_to_vector(dilations, [](int64_t &n) { return std::exchange(n, 1) - 1; });
    for (auto [input, fill] : llvm::zip_equal(inputs, fills))
      input = buildPad(op, input, fill, low, high, interior, solver);
    return Dims(2 * low.size(), 0);
  }
  Dims pairs;
  for (auto [first, last] : llvm::zip_equal(low, high))
    pairs.append(*getConstants({first, last}));
  return pairs;
}

} // namespace tenon
