#include "Dialect/Tenon/Extents.h"
#include "Emit/Kernel/Emitters.h"
#include "Emit/Kernel/Schedule.h"
#include "Scalar/ElementOps.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace tenon;

/// A block's largest tensor should leave most of the first-level cache to the others.
static constexpr double kBlockElements = 2048;

static Index getRowSize(Evaluator &b, Value tensor, const Index &rows) {
  Indices shape = b.indices.shapeOf(tensor);
  return product(ArrayRef(shape).drop_front(*getRowRank(shape, rows)));
}

namespace {
struct Workload {
  double instructions = 0;
  double largestTensor = 1;
};
} // namespace

static Workload measure(Evaluator &b, Block *kernel) {
  Workload workload;
  for (auto stage : kernel->getOps<StageOp>())
    for (Operation &op : stage.getBody()->without_terminator()) {
      if (movesData(&op) || op.getNumOperands() == 0)
        continue;
      double elements = estimate(b.indices.sizeOf(op.getOperand(0)));
      double cost = stablehlo::isElementOp(&op) ? getElementOpCost(&op) + 1 : 4;
      workload.instructions += cost * elements / (b.target.vectorBytes / 4.0);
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

void tenon::emitRowKernel(Evaluator &b, const Stage &kernel, const Index &rows) {
  Workload workload = measure(b, kernel.body);
  double rowsPerTask = estimate(rows) / countTasks(workload.instructions);
  double rowElements = workload.largestTensor / estimate(rows);
  int64_t blockRows = chooseBlockRows(rows, std::min(kBlockElements / rowElements, rowsPerTask));
  int64_t blocksPerTask = std::ceil(rowsPerTask / blockRows);
  Index blocks = ceilDiv(rows, blockRows);

  b.tasks(ceilDiv(blocks, blocksPerTask), [&](const Index &task) {
    Index first = task * blocksPerTask;
    b.loop(first, min(first + blocksPerTask, blocks), [&](const Index &block) {
      RowBlock own{rows, block * blockRows, min((block + 1) * blockRows, rows)};
      auto getBuffer = [&](Value result) -> Buffer {
        for (const Stage::Output &output : kernel.outputs)
          if (output.tensor == result)
            return output.buffer;
        Index rowSize = getRowSize(b, result, rows);
        int64_t bytes = blockRows * getElementBytes(getElementTypeOrSelf(result));
        return {b.scratch(rowSize * bytes), own.begin * rowSize};
      };
      for (auto op : kernel.body->getOps<StageOp>()) {
        Stage stage{op.getBody(), {}, own};
        for (auto [yielded, result] :
             llvm::zip_equal(op.getBody()->back().getOperands(), op.getResults()))
          stage.outputs.push_back({yielded, getBuffer(result)});
        emitStage(b, stage, op.getKind());
        for (auto [result, output] : llvm::zip_equal(op.getResults(), stage.outputs))
          b.bind(result, output.buffer);
      }
    });
  });
}
