#include "Dense/Kernels.h"

#include "tenon/NativeKernel.h"

#include "mlir/IR/TypeUtilities.h"

// In the order of `InstructionSet`.
extern "C" const unsigned char *const tenon_dense_archives[];
extern "C" const size_t tenon_dense_archive_sizes[];

using namespace mlir;

namespace tenon::dense {
using namespace stablehlo;

static ArrayRef<int64_t> getShape(Type type) { return cast<ShapedType>(type).getShape(); }

Problem describe(Routine routine, Type matrix, Index flags) {
  ArrayRef<int64_t> shape = getShape(matrix);
  Type element = getElementTypeOrSelf(matrix);
  auto complex = dyn_cast<ComplexType>(element);
  Index parts = complex ? 2 : 1;
  return {.routine = routine,
          .rows = shape[shape.size() - 2],
          .columns = shape.back(),
          .flags = flags,
          .batchRank = Index(shape.size()) - 2,
          .elementBytes = parts * ((complex ? complex.getElementType() : element).isF64() ? 8 : 4),
          .parts = parts};
}

bool canCall(const Problem &problem, TypeRange operands, TypeRange results) {
  // No memory holds more, and sizes in bytes stay far from overflowing.
  constexpr double kMostElements = 0x1p40;
  ArrayRef<int64_t> batch = getShape(operands.front()).take_front(problem.batchRank);
  auto fits = [&](Type type) {
    double elements = 1;
    for (int64_t extent : getShape(type).drop_front(batch.size()))
      elements *= std::max<int64_t>(extent, 0);
    return getShape(type).take_front(batch.size()) == batch && elements > 0 &&
           elements <= kMostElements;
  };
  return !llvm::is_contained(batch, 0) && llvm::all_of(operands, fits) &&
         llvm::all_of(results, fits);
}

static NativeKernel getKernel(InstructionSet instructions, const Problem &problem) {
  static constexpr const char *kNames[] = {
      "Cholesky", "LU", "Solve", "QR", "MultiplyByQ", "MultiplyByQ", "Eigh", "Svd", "Tridiagonal"};
  char letter = (problem.parts == 1 ? "sd" : "cz")[problem.elementBytes / problem.parts == 8];
  int set = llvm::to_underlying(instructions);
  return {NativeKernel::Object{
      {reinterpret_cast<const char *>(tenon_dense_archives[set]), tenon_dense_archive_sizes[set]},
      ("tenon_dense_" + Twine(letter) + kNames[llvm::to_underlying(problem.routine)]).str()}};
}

/// Room for several tasks to run at once. Threads share the work on a matrix that is too large
/// for that.
static int64_t countScratchBytes(const Problem &problem, ArrayRef<int64_t> batch) {
  constexpr int64_t kMostTasks = 64, kMostBytes = 32 << 20, kLargeBatch = 1 << 20;
  int64_t count = 1;
  for (int64_t extent : batch)
    count = ShapedType::isDynamic(extent)
                ? kLargeBatch
                : std::min(kLargeBatch, count * std::min(extent, kLargeBatch));
  bool usesLanes = problem.usesLanes(count);
  int64_t bytes = problem.getScratchBytes(usesLanes);
  if (ShapedType::isDynamicShape(batch))
    bytes = std::max(bytes, problem.getScratchBytes(/*inLanes=*/false));
  int64_t tasks = divideUp(count, usesLanes ? problem.getLanes() : 1);
  return std::clamp(kMostBytes / bytes, int64_t(1), std::min(tasks, kMostTasks)) * bytes +
         kVectorBytes;
}

/// The unknown extents of `type` are those of `model`.
static Value buildShape(ImplicitLocOpBuilder &b, Type type, Value model) {
  auto one = RankedTensorType::get(1, b.getI64Type());
  SmallVector<Value> extents;
  for (auto [dim, extent] : llvm::enumerate(getShape(type))) {
    if (ShapedType::isStatic(extent)) {
      extents.push_back(ConstantOp::create(b, b.getI64TensorAttr(extent)));
      continue;
    }
    Value size =
        ReshapeOp::create(b, one.clone(b.getI32Type()), GetDimensionSizeOp::create(b, model, dim));
    extents.push_back(ConvertOp::create(b, one, size));
  }
  return ConcatenateOp::create(b, extents, 0);
}

FailureOr<SmallVector<Value>> createCall(InstructionSet instructions, const Problem &problem,
                                         CustomCallOp op, ValueRange operands, TypeRange results,
                                         PatternRewriter &rewriter) {
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  ArrayRef<int64_t> batch = getShape(operands.front().getType()).take_front(problem.batchRank);
  SmallVector<Type> types(results);
  types.push_back(RankedTensorType::get(countScratchBytes(problem, batch), b.getI8Type()));
  SmallVector<Value> inputs(operands);
  if (ShapedType::isDynamicShape(batch))
    for (Type type : types)
      inputs.push_back(buildShape(b, type, operands.front()));

  NamedAttribute name(op.getCallTargetNameAttrName(), op.getCallTargetNameAttr());
  auto call = CustomCallOp::create(b, types, inputs, ArrayRef(name));
  auto fields = std::bit_cast<std::array<int64_t, sizeof problem / sizeof(int64_t)>>(problem);
  call.setApiVersion(CustomCallApiVersion::API_VERSION_TYPED_FFI);
  call.setBackendConfigAttr(
      b.getDictionaryAttr(b.getNamedAttr("problem", b.getI64TensorAttr(fields))));
  if (inputs.size() > operands.size())
    call->setAttr(
        "indices_of_shape_operands",
        b.getI64TensorAttr(llvm::to_vector(llvm::seq<int64_t>(operands.size(), inputs.size()))));
  if (problem.routine == Routine::Cholesky)
    call.setOutputOperandAliasesAttr(
        b.getArrayAttr(OutputOperandAliasAttr::get(b.getContext(), {0}, 0, {})));

  // The call's own results do not outlast its replacement.
  auto tuple = TupleOp::create(b, b.getTupleType(results), call.getResults().drop_back());
  if (failed(replaceWithNativeCall(call, getKernel(instructions, problem), rewriter)))
    return failure();
  SmallVector<Value> values(tuple.getOperands());
  rewriter.eraseOp(tuple);
  return values;
}

} // namespace tenon::dense
