#include "Codegen/Probes/Totals.h"

#include "Codegen/Probes/Work.h"
#include "Core/Mesh/Grid.h"
#include "Dialect/Tenon/Extents.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

#include <cmath>

using namespace mlir;
using namespace tenon;

using Measure = function_ref<double(Operation *)>;

static bool isLessThan(Operation *op) {
  if (auto compare = dyn_cast_if_present<stablehlo::CompareOp>(op))
    return compare.getComparisonDirection() == stablehlo::ComparisonDirection::LT;
  auto compare = dyn_cast_if_present<arith::CmpIOp>(op);
  return compare && (compare.getPredicate() == arith::CmpIPredicate::slt ||
                     compare.getPredicate() == arith::CmpIPredicate::ult);
}

/// The trips of `for (i = constant; i < constant; i += constant)`, in StableHLO or in scf.
static std::optional<double> countTrips(Operation *loop) {
  Block &condition = loop->getRegion(0).front(), &body = loop->getRegion(1).front();
  Operation *test = condition.back().getOperand(0).getDefiningOp();
  auto counter = isLessThan(test) ? dyn_cast<BlockArgument>(test->getOperand(0)) : nullptr;
  if (!counter || counter.getOwner() != &condition)
    return std::nullopt;
  unsigned index = counter.getArgNumber();
  Operation *next = body.back().getOperand(index).getDefiningOp();
  if (!isa_and_present<stablehlo::AddOp, arith::AddIOp>(next) || index >= body.getNumArguments())
    return std::nullopt;
  bool isFirst = next->getOperand(0) == body.getArgument(index);
  APInt start, limit, step;
  if (next->getOperand(!isFirst) != body.getArgument(index) ||
      !matchPattern(next->getOperand(isFirst), m_ConstantInt(&step)) ||
      !matchPattern(loop->getOperand(index), m_ConstantInt(&start)) ||
      !matchPattern(test->getOperand(1), m_ConstantInt(&limit)) || !step.isStrictlyPositive())
    return std::nullopt;
  double distance = limit.signedRoundToDouble() - start.signedRoundToDouble();
  return std::max(0.0, std::ceil(distance / step.signedRoundToDouble()));
}

static double sum(Region &region, Measure measure) {
  double total = 0;
  for (Operation &op : region.getOps()) {
    if (isa<stablehlo::WhileOp, scf::WhileOp>(op)) {
      total += countTrips(&op).value_or(1) *
               (sum(op.getRegion(0), measure) + sum(op.getRegion(1), measure));
    } else if (isa<stablehlo::CaseOp, stablehlo::IfOp, scf::IndexSwitchOp, scf::IfOp>(op)) {
      double most = 0;
      for (Region &branch : op.getRegions())
        most = std::max(most, sum(branch, measure));
      total += most;
    } else {
      total += measure(&op);
    }
  }
  return total;
}

static double sum(ModuleOp module, Measure measure) {
  double total = 0;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    total += sum(function.getBody(), measure);
  return total * (module->hasAttr(kFingerprintAttrName) ? Grid(module).size() : 1);
}

Work tenon::sumArithmetic(ModuleOp module) {
  auto count = [](Operation *op) { return countArithmetic(op).value_or(Work{}); };
  double transcendentals = sum(module, [&](Operation *op) { return count(op).transcendentals; });
  double others = sum(module, [&](Operation *op) {
    Work work = count(op);
    return work.flops.value_or(0) - work.transcendentals;
  });
  return {.flops = others + transcendentals, .transcendentals = transcendentals};
}

double tenon::sumBytes(ModuleOp module) {
  SymbolTable symbols(module);
  return sum(module, [&](Operation *op) -> double {
    if (auto extract = dyn_cast<tensor::ExtractOp>(op))
      return getElementBytes(extract.getTensor().getType().getElementType());
    std::optional<Work> work;
    if (auto launch = dyn_cast<LaunchOp>(op))
      work = countWork(symbols.lookup<KernelOp>(launch.getKernel()));
    else if (isa<NativeCallOp, tensor::FromElementsOp>(op))
      work = countBuffers(
          FunctionType::get(op->getContext(), op->getOperandTypes(), op->getResultTypes()));
    return work ? work->bytes : 0;
  });
}
