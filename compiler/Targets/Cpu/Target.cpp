#include "Targets/Cpu/Target.h"

#include "Codegen/Link/Architecture.h"
#include "Codegen/Math/Passes.h"
#include "Targets/Cpu/Contraction/Traits.h"
#include "Targets/Cpu/Foreign/Passes.h"
#include "Targets/Cpu/Passes.h"
#include "Targets/Cpu/Tuning.h"
#include "plugins/Shipped.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace tenon;

/// A panel is a cache line of sums wide. That depends on neither the processor nor the other
/// operand, so programs can share the panels.
static std::optional<int64_t> choosePanelWidth(const ProductWeight &weight) {
  constexpr int64_t kMinDepth = 8, kColumnsPerPadding = 8;
  int64_t width = weight.operand.isF64() || weight.result.isF64() ? 8 : 16;
  int64_t padding = llvm::divideCeilSigned(weight.columns, width) * width - weight.columns;
  if (weight.depth < kMinDepth || weight.columns < width ||
      padding > weight.columns / kColumnsPerPadding)
    return std::nullopt;
  return width;
}

static std::optional<InstructionSet> getInstructionSet(const Processor &processor) {
  if (processor.isAArch64())
    return InstructionSet::Neon;
  if (!processor.hasFma || processor.vectorBytes < 32)
    return std::nullopt;
  return processor.vectorBytes == 64 ? InstructionSet::Avx512 : InstructionSet::Avx2;
}

namespace {
class CpuTarget : public Target {
public:
  CpuTarget(Processor processor, StringRef name) : processor(std::move(processor)), name(name) {
    if (failed(registerCpuHandlers(*registry, getInstructionSet(this->processor))))
      llvm::reportFatalInternalError("two of the CPU's handlers have one key");
  }

  StringRef getPlatform() const override { return "cpu"; }
  std::shared_ptr<const TargetRegistry> getRegistry() const override { return registry; }
  const Tuning &getTuning() const override { return kCpuTuning; }
  WeightLayout getWeightLayout() const override { return choosePanelWidth; }
  const Processor &getHost() const override { return processor; }
  std::vector<StringRef> getLinkObjects() const override { return {getRuntimeArchive(processor)}; }

  std::vector<std::string> getCacheKey() const override {
    // A new field stops the build here, until it is part of the key.
    const auto &[triple, cpu, features, vectorBytes, vectorRegisters, hasFma] = processor;
    return {triple,
            cpu,
            features,
            std::to_string(vectorBytes),
            std::to_string(vectorRegisters),
            std::to_string(hasFma),
            std::to_string(contraction::emulatesDots())};
  }

  void addRewritePasses(OpPassManager &pm) const override {
    pm.addPass(createChannelsLastPass());
    if (processor.hasFma)
      pm.addPass(createFusePolynomialsPass());
  }

  void addEmitPasses(OpPassManager &pm, EmitOptions options) const override {
    pm.addPass(createLowerForeignPass());
    pm.addPass(createEmitKernelsPass(
        {name, processor.triple, options.optimize, options.inexactConvolutions}, options.log));
  }

  void addTaskPasses(OpPassManager &pm) const override { pm.addPass(createLowerParallelPass()); }

  void addLowerPasses(OpPassManager &pm) const override {
    pm.addPass(createExpandComplexPass());
    pm.addPass(
        createExpandMathPass({.fma = processor.hasFma, .avx512 = processor.vectorBytes == 64}));
    pm.addPass(createEmulateNarrowFloatsPass({.nativeHalf = processor.convertsHalves()}));
  }

private:
  Processor processor;
  /// As the user gave it. This machine may lack features that its model's name implies.
  std::string name;
  std::shared_ptr<TargetRegistry> registry = std::make_shared<TargetRegistry>();
};
} // namespace

llvm::Expected<std::unique_ptr<Target>> tenon::createCpuTarget(StringRef cpu, StringRef triple) {
  llvm::Expected<Processor> processor = Processor::get(cpu, triple);
  if (!processor)
    return processor.takeError();
  return std::make_unique<CpuTarget>(std::move(*processor), cpu);
}
