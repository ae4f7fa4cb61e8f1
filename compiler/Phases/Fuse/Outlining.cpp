#include "Phases/Fuse/Outlining.h"

#include "Core/Index/IndexMaps.h"
#include "Core/Index/KernelKind.h"
#include "Core/Ops/Locations.h"
#include "Core/Ops/Prepacking.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace tenon;

namespace {
/// Copies a group's ops into a new kernel, in an order that depends only on their structure.
class KernelWriter {
public:
  KernelWriter(const Group &group, const Storage &storage, const DenseSet<Value> &shared)
      : storage(storage),
        b(group.stages.back().lead->getLoc(), group.stages[0].lead->getContext()) {
    bool isRow = group.stages.size() > 1;
    AffineMapAttr rows;
    if (isRow)
      rows = AffineMapAttr::get(getExtentMap(toExtent(*group.rows, b.getContext())));
    kernel = KernelOp::create(b, "kernel", isRow ? KernelKind::Row : group.stages[0].kind, rows);
    body = &kernel->getRegion().emplaceBlock();

    DenseSet<Value> readByStages;
    for (const StagePlan &stage : group.stages)
      readByStages.insert_range(stage.reads.keys());
    for (const StagePlan &stage : group.stages) {
      SmallVector<Value> outputs;
      for (Operation *root : stage.roots)
        for (Value result : root->getResults()) {
          // These kinds write all their results, wanted or not.
          bool leaves = shared.contains(result) || stage.kind == KernelKind::Scatter ||
                        stage.kind == KernelKind::Sort;
          if (leaves)
            results.push_back(result);
          if (leaves || readByStages.contains(result))
            outputs.push_back(result);
        }
      write(stage, outputs, isRow);
    }
    b.setInsertionPointToEnd(body);
    YieldOp::create(b, llvm::map_to_vector(results, [&](Value v) { return buffers.lookup(v); }));

    SmallVector<Location> members;
    body->walk([&](Operation *op) { members.push_back(op->getLoc()); });
    kernel.get()->setLoc(addCompositeNames(kernel->getLoc(), members));
  }

  OwningOpRef<KernelOp> kernel;
  /// The values outside that the kernel's arguments and results stand for.
  SmallVector<Value> inputs, results;

private:
  Value addInput(Value outside) {
    inputs.push_back(outside);
    return body->addArgument(outside.getType(), outside.getLoc());
  }

  void write(const StagePlan &stage, ValueRange outputs, bool isRow) {
    b.setInsertionPointToEnd(body);
    StageOp nested;
    if (isRow) {
      nested = StageOp::create(b, outputs.getTypes(), stage.kind);
      b.createBlock(&nested.getRegion());
    }
    copies.clear();
    lead = stage.lead;
    for (Operation *root : stage.roots)
      copy(root);
    auto yielded = llvm::map_to_vector(outputs, [&](Value v) { return copies.lookup(v); });
    if (isRow)
      YieldOp::create(b, yielded);
    buffers.map(outputs, isRow ? ValueRange(nested.getResults()) : ValueRange(yielded));
  }

  void copy(Operation *op) {
    if (copies.contains(op->getResult(0)))
      return;
    SmallVector<Value> operands;
    for (OpOperand &operand : op->getOpOperands()) {
      Value value = operand.get();
      if (operand.getOperandNumber() < countUpdatedOperands(op)) {
        operands.push_back(addInput(value));
        continue;
      }
      if (operand.getOperandNumber() == 0 && storage.readInPlace.contains({op, lead})) {
        operands.push_back(body->getArgument(0));
        continue;
      }
      if (storage.inlined.contains(value.getDefiningOp()))
        copy(value.getDefiningOp());
      else if (!copies.contains(value) && !buffers.contains(value))
        buffers.map(value, addInput(value));
      operands.push_back(copies.contains(value) ? copies.lookup(value) : buffers.lookup(value));
    }
    b.clone(*op, copies)->setOperands(operands);
  }

  const Storage &storage;
  ImplicitLocOpBuilder b;
  Block *body;
  Operation *lead = nullptr;
  /// From values outside to the current stage's copies, and to what all stages can read.
  IRMapping copies, buffers;
};
} // namespace

/// The values that some step reads from memory that it did not write itself.
static DenseSet<Value> findSharedValues(ArrayRef<Step> steps) {
  DenseSet<Value> shared;
  for (const Step &step : steps) {
    if (auto *op = std::get_if<Operation *>(&step)) {
      (*op)->walk([&](Operation *nested) { shared.insert_range(nested->getOperands()); });
      continue;
    }
    DenseSet<Operation *> own;
    for (const StagePlan &stage : std::get<Group>(step).stages) {
      own.insert_range(stage.roots);
      shared.insert_range(stage.lead->getOperands().take_front(countUpdatedOperands(stage.lead)));
      for (Value tensor : stage.reads.keys())
        if (!own.contains(tensor.getDefiningOp()))
          shared.insert(tensor);
    }
  }
  return shared;
}

KernelOp Outliner::keepUnique(OwningOpRef<KernelOp> kernel) {
  using Equivalence = OperationEquivalence;
  llvm::hash_code hash = llvm::hash_combine_range(kernel->getBody()->getArgumentTypes());
  kernel->getBody()->walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, Equivalence::computeHash(op, Equivalence::ignoreHashValue,
                                                             Equivalence::ignoreHashValue,
                                                             Equivalence::IgnoreLocations));
  });
  for (auto [_, known] : llvm::make_range(kernels.equal_range(hash)))
    if (known.getRowsAttr() == kernel->getRowsAttr() &&
        Equivalence::isRegionEquivalentTo(&known.getRegion(), &kernel->getRegion(),
                                          Equivalence::IgnoreLocations)) {
      known->setLoc(addCompositeNames(known.getLoc(), kernel->getLoc()));
      return known;
    }
  kernel->setSymName((stringifyKernelKind(kernel->getKind()) + "." + Twine(kernels.size())).str());
  symbols.insert(*kernel, function->getIterator());
  return kernels.emplace(hash, kernel.release())->second;
}

/// Whether it is more than an argument or a constant that is rearranged or converted.
static bool isComputed(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  while (op && op->getNumOperands() > 0 && (movesData(op) || isa<stablehlo::ConvertOp>(op)))
    op = op->getOperand(0).getDefiningOp();
  return op && op->getNumOperands() > 0;
}

void Outliner::explain(const Group &group, ArrayRef<Value> results, StringRef kernel) {
  KernelReport &report = log->kernels[kernel];
  homes[group.stages.front().lead] = kernel;
  for (const StagePlan &stage : group.stages)
    if (stage.kind == KernelKind::Contraction && isComputed(stage.lead->getOperand(1)))
      kComputedRhs.report(report);
  for (auto [producer, reason] : group.apart)
    reason->report(report, homes.lookup(producer));
  for (Value result : results)
    if (const Reason *reason = storage.reasons.lookup(result.getDefiningOp()))
      reason->report(report, result.getDefiningOp()->getName().stripDialect());
}

void Outliner::rewrite(Block &block, ArrayRef<Step> steps) {
  DenseSet<Value> shared = findSharedValues(steps);
  SmallVector<Operation *> fused;
  for (Operation &op : block)
    if (getKernelKind(&op))
      fused.push_back(&op);

  auto b = OpBuilder::atBlockEnd(&block);
  SmallVector<std::pair<Value, Value>> replacements;
  Operation *terminator = block.getTerminator();
  for (const Step &step : steps) {
    if (auto *op = std::get_if<Operation *>(&step)) {
      (*op)->moveBefore(&block, block.end());
      continue;
    }
    const Group &group = std::get<Group>(step);
    KernelWriter writer(group, storage, shared);
    if (writer.results.empty())
      continue;
    Location loc = writer.kernel->getLoc();
    auto launch = LaunchOp::create(b, loc, ValueRange(writer.results).getTypes(),
                                   keepUnique(std::move(writer.kernel)).getSymName(), writer.inputs,
                                   countUpdatedOperands(group.stages.front().lead));
    if (log)
      explain(group, writer.results, launch.getKernel());
    for (auto [original, result] : llvm::zip_equal(writer.results, launch.getResults()))
      replacements.push_back({original, result});
  }
  terminator->moveBefore(&block, block.end());

  for (auto [original, result] : replacements)
    original.replaceAllUsesWith(result);
  for (Operation *op : llvm::reverse(fused))
    op->erase();
}

void Outliner::outlineAlone(Operation *op) {
  KernelWriter writer(Group{{StagePlan{*getKernelKind(op), op, {op}}}}, storage,
                      DenseSet<Value>(llvm::from_range, op->getResults()));
  OpBuilder b(op);
  op->replaceAllUsesWith(LaunchOp::create(b, op->getLoc(), op->getResultTypes(),
                                          keepUnique(std::move(writer.kernel)).getSymName(),
                                          writer.inputs, countUpdatedOperands(op)));
  op->erase();
}
