#include "Codegen/Probes/Describe.h"

#include "Codegen/Probes/Passes.h"
#include "Codegen/Probes/Work.h"
#include "Core/Ops/Reason.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tenon;

static std::string describeTensors(TypeRange types) {
  constexpr size_t kMostShown = 3;
  SmallVector<std::string> names;
  for (Type type : types) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor)
      continue;
    std::string &name = names.emplace_back();
    for (int64_t extent : tensor.getShape())
      name += ShapedType::isDynamic(extent) ? "?x" : std::to_string(extent) + "x";
    name += llvm::formatv("{0}", tensor.getElementType());
  }
  std::string text = llvm::join(ArrayRef(names).take_front(kMostShown), ", ");
  if (names.size() > kMostShown)
    text += llvm::formatv(" and {0} more", names.size() - kMostShown);
  return text;
}

std::string tenon::describeSignature(TypeRange inputs, TypeRange results) {
  return "(" + describeTensors(inputs) + ") -> (" + describeTensors(results) + ")";
}

std::string tenon::describeSignature(KernelOp kernel) {
  Block &body = *kernel.getBody();
  return describeSignature(body.getArgumentTypes(), body.back().getOperandTypes());
}

std::string tenon::describeOrigin(const Places &places, StringRef source) {
  if (places.origin.empty())
    return places.position;
  return places.position == source ? places.origin : places.origin + " at " + places.position;
}

namespace {
struct DescribeKernels : PassWrapper<DescribeKernels, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DescribeKernels)

  explicit DescribeKernels(KernelLog &log) : log(log) {}

  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      KernelReport &report = log.kernels[kernel.getSymName()];
      report.name = kernel.getSymName();
      report.kind = stringifyKernelKind(kernel.getKind());
      report.signature = describeSignature(kernel);
      if (std::optional<Work> work = countWork(kernel)) {
        report.operations = work->flops;
        report.bytes = work->bytes;
      }
    }
    getOperation().walk([&](RunOp run) {
      KernelReport &report = log.kernels[run.getKernel()];
      if (report.sites++ == 0)
        report.origin = describeOrigin(Places(run.getLoc(), log.source), log.source);
    });
  }

  KernelLog &log;
};
} // namespace

std::unique_ptr<Pass> tenon::createDescribeKernelsPass(KernelLog &log) {
  return std::make_unique<DescribeKernels>(log);
}
