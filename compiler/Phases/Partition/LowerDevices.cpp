#include "Core/Ops/ConstantBytes.h"
#include "Core/Ops/Refuse.h"
#include "Dialect/Tenon/KernelTable.h"
#include "Dialect/Tenon/Tenon.h"
#include "Phases/Partition/Lowerings.h"
#include "Phases/Partition/Passes.h"
#include "runtime/devices/device.h"
#include "tenon/Dialect/Sdy.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;

#define GEN_PASS_DEF_LOWERDEVICESPASS
#include "Phases/Partition/Passes.h.inc"

LogicalResult checkTransferable(Operation *op, TypeRange types) {
  for (Type type : types) {
    if (isa<TokenType>(type))
      continue;
    if (isa<quant::QuantizedType>(getElementTypeOrSelf(type)))
      return refuse(op) << " is not supported on quantized tensors on several devices";
    if (failed(checkTensorType(op, type)))
      return failure();
    if (!cast<ShapedType>(type).hasStaticShape())
      return refuse(op) << " needs static shapes on several devices, and has " << type
                        << "; give the shapes of the arguments";
  }
  return success();
}

/// Nothing runs beside a device's code, so the work is done at once. The future is then its value.
static void runAtOnce(AsyncStartOp start) {
  if (start.getType().getTypes().size() != 1 ||
      !llvm::all_of(start->getUsers(), llvm::IsaPred<AsyncDoneOp>))
    return;
  IRRewriter rewriter(start.getContext());
  auto users = llvm::to_vector(start->getUsers());
  replaceByRegion(rewriter, start, start.getBody(), start.getOperands());
  for (Operation *done : users)
    rewriter.replaceOp(done, done->getOperands());
}

static WalkResult refuseHostQueue(Operation *op) {
  auto send = dyn_cast<SendOp>(op);
  auto receive = dyn_cast<RecvOp>(op);
  if (isa<InfeedOp, OutfeedOp>(op) || (send && send.getIsHostTransfer()) ||
      (receive && receive.getIsHostTransfer()))
    return refuse(op) << " is not supported: there is no host queue; pass the data as arguments "
                      << "and results";
  return WalkResult::advance();
}

/// The calls outside of manual regions that could tell how many devices have made them.
static SmallVector<NativeCallOp> findObservableCalls(func::FuncOp function) {
  SmallVector<NativeCallOp> calls;
  function.walk([&](NativeCallOp call) {
    const NativeKernel *kernel = KernelTable::get(call.getContext()).find(call.getKernel());
    bool isInHost = kernel && std::holds_alternative<NativeKernel::Address>(kernel->source);
    if ((call.getHasEffects() || isInHost) && !call->getParentOfType<sdy::ManualComputationOp>())
      calls.push_back(call);
  });
  return calls;
}

/// The first device makes the call, and the others get its results.
static LogicalResult callOnce(NativeCallOp call, Network &network) {
  if (failed(checkTransferable(call, call.getResultTypes())))
    return failure();
  OpBuilder builder(call.getContext());
  TransferBuilder b(builder, call, network);
  b.isDroppable = true;
  auto zeros = llvm::map_to_vector(call.getResultTypes(), [&](Type type) { return b.zeros(type); });
  auto branch =
      IfOp::create(builder, call.getLoc(), call.getResultTypes(),
                   b.compare(ComparisonDirection::EQ, network.id, b.splatLike(network.id, 0)));
  for (auto [result, own] : llvm::zip_equal(call.getResults(), branch.getResults()))
    result.replaceAllUsesWith(b.route(own, Devices(network.grid.size(), 0)));
  Block *first = builder.createBlock(&branch.getTrueBranch());
  call->moveBefore(first, first->end());
  ReturnOp::create(builder, call.getLoc(), call.getResults());
  builder.createBlock(&branch.getFalseBranch());
  ReturnOp::create(builder, call.getLoc(), zeros);
  return success();
}

static uint64_t hash(func::FuncOp function) {
  std::string text;
  llvm::raw_string_ostream out(text);
  function.print(out, OpPrintingFlags().assumeVerified().useLocalScope().elideLargeElementsAttrs(
                          TENON_MAX_DEVICES));
  function.walk([&](stablehlo::ConstantOp constant) {
    ArrayRef<char> bytes = getRawBytes(constant.getValue());
    out << llvm::xxh3_64bits(StringRef(bytes.data(), bytes.size()));
  });
  return llvm::xxh3_64bits(text);
}

static LogicalResult spread(func::FuncOp function, ModuleOp module, const Tuning &tuning) {
  bool isPerDevice = module->hasAttr(kPerDeviceAttrName);
  Operation *manual = nullptr;
  function.walk([&](sdy::ManualComputationOp op) { manual = op; });
  // All devices would compute the same, so one does.
  if (!manual && !isPerDevice)
    return success();
  if (manual && isPerDevice)
    return refuse(manual) << " is not supported beside collectives or ids outside of such regions";
  if (int64_t count = Grid(module).size(); count > TENON_MAX_DEVICES)
    return refuse(function) << " is for " << count << " devices; the limit is "
                            << TENON_MAX_DEVICES;

  Network network(function, tuning.transfers);
  if (isPerDevice && failed(stackSignature(function, network)))
    return failure();
  if (!isPerDevice)
    for (NativeCallOp call : findObservableCalls(function))
      if (failed(callOnce(call, network)))
        return failure();
  if (failed(lowerManualRegions(function, network)) || failed(lowerCollectives(function, network)))
    return failure();
  module->setAttr(kFingerprintAttrName, Builder(module).getI64IntegerAttr(hash(function)));
  return success();
}

namespace {
struct LowerDevicesPass : impl::LowerDevicesPassBase<LowerDevicesPass> {
  explicit LowerDevicesPass(const Tuning &tuning) : tuning(tuning) {}

  void runOnOperation() override {
    ModuleOp module = getOperation();
    module->removeAttr(kFingerprintAttrName);
    for (auto function : module.getOps<func::FuncOp>()) {
      if (function.walk(refuseHostQueue).wasInterrupted())
        return signalPassFailure();
      SmallVector<AsyncStartOp> starts;
      function.walk([&](AsyncStartOp start) { starts.push_back(start); });
      llvm::for_each(starts, runAtOnce);
      if (failed(Grid(module).size() == 1 ? lowerForOneDevice(function)
                                          : spread(function, module, tuning)))
        return signalPassFailure();
    }
    for (auto mesh : llvm::make_early_inc_range(module.getOps<sdy::MeshOp>()))
      mesh.erase();
  }

  Tuning tuning;
};
} // namespace

std::unique_ptr<Pass> createLowerDevicesPass(const Tuning &tuning) {
  return std::make_unique<LowerDevicesPass>(tuning);
}

} // namespace tenon
