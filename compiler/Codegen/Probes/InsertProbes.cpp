#include "Codegen/Host/Frame.h"
#include "Codegen/Probes/Describe.h"
#include "Codegen/Probes/Passes.h"
#include "Codegen/Probes/Work.h"
#include "Core/Ops/Locations.h"
#include "Dialect/Tenon/Extents.h"
#include "Dialect/Tenon/Tenon.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

namespace tenon {
#define GEN_PASS_DEF_INSERTPROBESPASS
#include "Codegen/Probes/Passes.h.inc"
} // namespace tenon

using namespace mlir;
using namespace tenon;

static bool isSite(Operation *op) { return isa_and_present<RunOp, RunNativeOp, CopyOp>(op); }

/// Whether no code to speak of lies between `op` and another site.
static bool isFollowedBySite(Operation *op) {
  do
    op = op->getNextNode();
  while (isa_and_present<ArenaOp, DataOp, arith::ConstantOp>(op));
  return isSite(op);
}

namespace {
class SiteWriter {
public:
  SiteWriter(ModuleOp module, Probes &probes) : symbols(module), probes(probes) {
    for (EntryOp entry : module.getOps<EntryOp>())
      for (auto [type, shape] : llvm::zip(entry.getSignature().getInputs(), probes.shapes))
        for (auto [extent, size] : llvm::zip(getExtents(type), shape))
          if (isa<AffineSymbolExpr>(extent))
            sizes[extent] = getAffineConstantExpr(size, module.getContext());
    withSizes.addReplacement([this](RankedTensorType type) -> Type {
      if (!hasKnownExtents(type) || type.hasStaticShape())
        return type;
      auto extents = llvm::map_to_vector(getExtents(type),
                                         [&](AffineExpr extent) { return extent.replace(sizes); });
      // The call will refuse such sizes.
      auto isNegative = [](AffineExpr extent) {
        auto constant = dyn_cast<AffineConstantExpr>(extent);
        return constant && constant.getValue() < 0;
      };
      return llvm::any_of(extents, isNegative) ? type
                                               : getTensorType(extents, type.getElementType());
    });
  }

  void add(Operation *site) {
    size_t routine =
        TypeSwitch<Operation *, size_t>(site).Case<RunOp, RunNativeOp, CopyOp>([&](auto op) {
          auto [known, isNew] = routines.try_emplace(identify(op), probes.routines.size());
          if (isNew)
            probes.routines.push_back(describe(op));
          return known->second;
        });
    Places places(site->getLoc(), probes.source);
    probes.sites.push_back({routine,
                            describeOrigin(places, probes.source),
                            {places.composites.begin(), places.composites.end()}});
  }

private:
  using Key = std::pair<Attribute, Type>;
  static Key identify(RunOp run) { return {run.getKernelAttr(), {}}; }
  static Key identify(RunNativeOp run) { return {run.getSubjectAttr(), run.getSignature()}; }
  static Key identify(CopyOp copy) { return {copy.getBytesAttr(), {}}; }

  Routine describe(RunOp run) {
    auto kernel = symbols.lookup<KernelOp>(run.getKernel());
    OwningOpRef<KernelOp> sized = kernel.clone();
    withSizes.recursivelyReplaceElementsIn(*sized, /*replaceAttrs=*/false, /*replaceLocs=*/false,
                                           /*replaceTypes=*/true);
    return {run.getKernel().str(), describeSignature(kernel), countWork(*sized)};
  }

  Routine describe(RunNativeOp run) {
    FunctionType type = run.getSignature();
    return {"native",
            run.getSubject().str() + " " + describeSignature(type.getInputs(), type.getResults()),
            countBuffers(cast<FunctionType>(withSizes.replace(type)))};
  }

  Routine describe(CopyOp copy) const {
    auto bytes = dyn_cast<AffineConstantExpr>(copy.getBytes().getResult(0).replace(sizes));
    if (!bytes)
      return {"copy", "a buffer whose size depends on the arguments"};
    return {"copy", llvm::formatv("a buffer of {0} bytes", bytes.getValue()),
            Work{.flops = 0, .bytes = 2.0 * bytes.getValue()}};
  }

  SymbolTable symbols;
  Probes &probes;
  DenseMap<Key, size_t> routines;
  /// The value of each extent symbol, where the calls' shapes are known.
  DenseMap<AffineExpr, AffineExpr> sizes;
  AttrTypeReplacer withSizes;
};

struct InsertProbes : tenon::impl::InsertProbesPassBase<InsertProbes> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> sites;
    getOperation().walk([&](Operation *op) {
      if (isSite(op))
        sites.push_back(op);
    });
    if (probes) {
      SiteWriter writer(getOperation(), *probes);
      for (Operation *site : sites)
        writer.add(site);
    }
    for (auto [index, site] : llvm::enumerate(sites)) {
      ImplicitLocOpBuilder b(site->getLoc(), site);
      emitProbe(b, index + 1);
      b.setInsertionPointAfter(site);
      if (!isFollowedBySite(site))
        emitProbe(b, Probes::kRest);
    }
  }

  void emitProbe(ImplicitLocOpBuilder &b, int64_t site) {
    Type pointer = LLVM::LLVMPointerType::get(b.getContext());
    Value number = arith::ConstantIntOp::create(b, hook, 64);
    Value address = LLVM::IntToPtrOp::create(b, pointer, number);
    auto load = [&](size_t offset) -> Value {
      return LLVM::LoadOp::create(b, pointer, addBytes(b, address, offset));
    };
    Value enter = load(offsetof(ProbeHook, enter));
    Value null = LLVM::ZeroOp::create(b, pointer);
    Value isOn = LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, enter, null);
    b.setInsertionPointToStart(scf::IfOp::create(b, isOn).thenBlock());
    auto type = LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(b.getContext()),
                                            {pointer, b.getI64Type()});
    LLVM::CallOp::create(b, type,
                         ValueRange{enter, load(offsetof(ProbeHook, data)),
                                    arith::ConstantIntOp::create(b, site, 64)});
  }

  Probes *probes = nullptr;
};
} // namespace

std::unique_ptr<Pass> tenon::createInsertProbesPass(Probes &probes) {
  auto pass = std::make_unique<InsertProbes>(
      InsertProbesPassOptions{reinterpret_cast<uintptr_t>(&probes.hook)});
  pass->probes = &probes;
  return pass;
}
