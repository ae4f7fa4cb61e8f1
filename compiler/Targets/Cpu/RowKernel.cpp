#include "Core/Index/ProductShape.h"
#include "Core/Ops/Invariant.h"
#include "Core/Scalar/ElementOps.h"
#include "Dialect/Tenon/Extents.h"
#include "Targets/Cpu/Contraction/Schedule.h"
#include "Targets/Cpu/Emitters.h"
#include "Targets/Cpu/Loops/Schedule.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

/// A block's largest tensor should leave most of the first-level cache to the others.
static constexpr double kBlockElements = 2048;
/// The instructions for one vector of a reduction or scan, and the bytes of a typical element.
static constexpr double kAccumulateCost = 4, kElementBytes = 4;

static Index getRowSize(Evaluator &b, Value tensor, const Index &rows) {
  Indices shape = b.indices.shapeOf(tensor);
  return product(ArrayRef(shape).drop_front(
      ensure(getRowRank(shape, rows), tensor.getLoc(), "whole rows in a row kernel")));
}

namespace {
struct Workload {
  double instructions = 0;
  double largestTensor = 1;
};
} // namespace

static Workload measure(Evaluator &b, ArrayRef<StageOp> stages) {
  Workload workload;
  for (StageOp stage : stages)
    for (Operation &op : stage.getBody()->without_terminator()) {
      if (movesData(&op) || op.getNumOperands() == 0)
        continue;
      double elements = estimate(b.indices.sizeOf(op.getOperand(0)));
      double cost = stablehlo::isElementOp(&op) ? getElementOpCost(&op) + 1 : kAccumulateCost;
      workload.instructions += cost * elements / (b.target.vectorBytes / kElementBytes);
      workload.largestTensor = std::max(workload.largestTensor, elements);
    }
  return workload;
}

/// At most `limit` rows, and a divisor of `rows` if there is one nearly as large.
static int64_t chooseBlockRows(const Index &rows, double limit) {
  int64_t most = std::clamp(limit, 1.0, estimate(rows));
  if (std::optional<int64_t> count = rows.getConstant())
    for (int64_t size = most; 4 * size >= most; --size)
      if (*count % size == 0)
        return size;
  return most;
}

namespace {
/// Emits the stages of a row kernel, and finds memory for their results.
class StageEmitter {
public:
  StageEmitter(Evaluator &b, const Stage &kernel, const Index &rows) : b(b), rows(rows) {
    for (const Stage::Output &output : kernel.outputs)
      buffers.try_emplace(output.tensor, output.buffer);
  }

  /// Gives `result` room for `block`, of at most `capacity` rows, unless it has memory already.
  Buffer place(Value result, const RowBlock &block, int64_t capacity) {
    auto [entry, isNew] = buffers.try_emplace(result);
    if (isNew) {
      Index rowSize = getRowSize(b, result, rows);
      int64_t bytes = capacity * getElementBytes(getElementTypeOrSelf(result));
      entry->second = {b.scratch(rowSize * bytes), block.begin * rowSize};
    }
    return entry->second;
  }

  void emit(ArrayRef<StageOp> stages, const RowBlock &block, int64_t capacity) {
    for (StageOp op : stages) {
      Stage stage{op.getBody(), {}, block};
      for (auto [yielded, result] :
           llvm::zip_equal(op.getBody()->back().getOperands(), op.getResults()))
        stage.outputs.push_back({yielded, place(result, block, capacity)});
      emitStage(b, stage, op.getKind());
      for (auto [result, output] : llvm::zip_equal(op.getResults(), stage.outputs))
        b.bind(result, output.buffer);
    }
  }

  /// Takes `stages` through a product's large block in pieces that fit the first-level cache.
  void emitInPieces(ArrayRef<StageOp> stages, const RowBlock &block, int64_t capacity) {
    auto isElsewhere = [&](Operation *user) {
      return !llvm::is_contained(stages, user->getParentOfType<StageOp>());
    };
    for (StageOp op : stages)
      for (Value result : op.getResults())
        if (llvm::any_of(result.getUsers(), isElsewhere))
          place(result, block, capacity);
    double rowElements = measure(b, stages).largestTensor / estimate(rows);
    int64_t size = chooseBlockRows(capacity, kBlockElements / rowElements);
    b.loop(0, ceilDiv(block.end - block.begin, size), [&](const Index &piece) {
      Index begin = block.begin + piece * size;
      emit(stages, {rows, begin, size == 1 ? begin + 1 : min(begin + size, block.end)}, size);
    });
  }

private:
  Evaluator &b;
  Index rows;
  DenseMap<Value, Buffer> buffers;
};
} // namespace

static bool isProduct(StageOp stage) { return stage.getKind() == KernelKind::Contraction; }

/// A task is a block of the rows of one member of the batch, tall enough to repay packing rhs.
static void emitWithProducts(Evaluator &b, StageEmitter &emitter, ArrayRef<StageOp> stages,
                             const ProductShape &shape) {
  b.note("products-in-rows");
  int64_t size = contraction::chooseRowBlock(int64_t(estimate(shape.rows)));
  Indices grid = {shape.batch, ceilDiv(shape.rows, size)};
  b.tasks(product(grid), [&](const Index &task) {
    Indices place = delinearize(task, grid);
    contraction::Span span(shape.rows, size, place[1]);
    Index begin = place[0] * shape.rows + span.begin;
    RowBlock block{shape.batch * shape.rows, begin, begin + span.count};
    for (ArrayRef<StageOp> rest = stages; !rest.empty();) {
      ArrayRef<StageOp> run = rest.take_until(isProduct);
      if (run.empty())
        emitter.emit(run = rest.take_front(), block, size);
      else
        emitter.emitInPieces(run, block, size);
      rest = rest.drop_front(run.size());
    }
  });
}

void tenon::emitRowKernel(Evaluator &b, const Stage &kernel, const Index &rows) {
  auto stages = llvm::to_vector(kernel.body->getOps<StageOp>());
  StageEmitter emitter(b, kernel, rows);
  if (auto *stage = llvm::find_if(stages, isProduct); stage != stages.end()) {
    auto dot = *stage->getBody()->getOps<stablehlo::DotGeneralOp>().begin();
    return emitWithProducts(
        b, emitter, stages,
        ensure(getProductShape(dot, b.indices), dot.getLoc(), "a product with rows"));
  }

  b.note("rows");
  Workload workload = measure(b, stages);
  double rowCycles = workload.instructions / estimate(rows);
  double rowsPerTask = rows.getConstant() ? estimate(rows) / countTasks(workload.instructions)
                                          : contraction::kTaskCycles / rowCycles;
  double rowElements = workload.largestTensor / estimate(rows);
  int64_t blockRows = chooseBlockRows(rows, std::min(kBlockElements / rowElements, rowsPerTask));
  Index blocks = ceilDiv(rows, blockRows);
  Index blocksPerTask = rows.getConstant()
                            ? int64_t(std::ceil(rowsPerTask / blockRows))
                            : contraction::countItemsPerTask(b, blocks, rowCycles * blockRows);

  if (rowsPerTask < estimate(rows) && blocks == 1)
    b.decline(contraction::kOnePiece);
  b.tasks(ceilDiv(blocks, blocksPerTask), [&](const Index &task) {
    Index first = task * blocksPerTask;
    b.loop(first, min(first + blocksPerTask, blocks), [&](const Index &block) {
      emitter.emit(stages, {rows, block * blockRows, min((block + 1) * blockRows, rows)},
                   blockRows);
    });
  });
}
