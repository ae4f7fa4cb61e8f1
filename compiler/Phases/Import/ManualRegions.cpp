// GSPMD, and Shardy on its way through HLO, have no op for a manual region. One custom call cuts
// whole tensors into shards, another joins them, and the region is whatever lies between.
#include "Core/Mesh/Grid.h"
#include "Core/Mesh/Gspmd.h"
#include "Core/Ops/Refuse.h"
#include "Core/Ops/Tuples.h"
#include "Phases/Import/Formats.h"
#include "Phases/Import/Passes.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/EquivalenceClasses.h"

using namespace mlir;

namespace tenon {
using namespace stablehlo;
using Annotation = sdy::TensorShardingAttr;

#define GEN_PASS_DEF_FORMMANUALREGIONSPASS
#include "Phases/Import/Passes.h.inc"

static bool isFromShardy(CustomCallOp call) {
  return call.getCallTargetName().starts_with("xla.sdy.");
}

static bool cuts(Operation *op) {
  return marksManualRegion(op) &&
         llvm::is_contained({"SPMDFullToShardShape", "xla.sdy.GlobalToLocalShape"},
                            cast<CustomCallOp>(op).getCallTargetName());
}

static bool joins(Operation *op) { return marksManualRegion(op) && !cuts(op); }

/// HLO carries Shardy's attributes as text.
template <typename T>
static T parseFrontendAttribute(Operation *op, StringRef name) {
  auto all = op->getAttrOfType<DictionaryAttr>("mhlo.frontend_attributes");
  auto text = all ? all.getAs<StringAttr>(name) : nullptr;
  if (!text || findExcess(text))
    return nullptr;
  return dyn_cast_if_present<T>(parseAttribute(text.getValue(), op->getContext()));
}

/// The values from outside that `op` reads, itself or in its regions.
static SetVector<Value> getInputs(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

namespace {

/// The operands or the results of a region.
struct Ports {
  SmallVector<Value> wholes, shards;
  SmallVector<Annotation> shardings;
};

class RegionFormer {
public:
  RegionFormer(MLIRContext *context, int64_t devices) : builder(context), devices(devices) {}

  LogicalResult formRegions(Block &block);

private:
  LogicalResult formRegion(ArrayRef<Operation *> members);
  LogicalResult addPorts(CustomCallOp call, Ports &ports);
  SmallVector<Operation *> addSources(ArrayRef<Operation *> members, Ports &operands);

  OpBuilder builder;
  int64_t devices;
  SetVector<StringAttr> axes;
};

} // namespace

LogicalResult RegionFormer::addPorts(CustomCallOp call, Ports &ports) {
  ValueRange wholes = call.getInputs(), shards = call.getResults();
  if (joins(call))
    std::swap(wholes, shards);
  SmallVector<Annotation> shardings;
  if (isFromShardy(call)) {
    auto given = parseFrontendAttribute<sdy::TensorShardingPerValueAttr>(
        call, cuts(call) ? "xla.sdy.in_shardings" : "xla.sdy.out_shardings");
    auto manual = parseFrontendAttribute<sdy::ManualAxesAttr>(call, "xla.sdy.manual_axes");
    if (given && manual) {
      llvm::append_range(shardings, given.getShardings());
      axes.insert_range(manual.getValue());
    }
  } else if (StringAttr text = wholes.size() == 1 ? findGspmdSharding(wholes[0]) : nullptr) {
    FailureOr<Annotation> sharding = readGspmdSharding(call, text, wholes[0].getType(), devices);
    if (failed(sharding))
      return failure();
    shardings.push_back(*sharding);
    for (sdy::MeshAxisAttr axis : cast<sdy::MeshAttr>(sharding->getMeshOrRef()).getAxes())
      axes.insert(builder.getStringAttr(axis.getName()));
  }
  if (wholes.size() != shards.size() || wholes.size() != shardings.size())
    return refuse(call) << " needs a sharding for each whole tensor, and a shard of it";
  llvm::append_range(ports.wholes, wholes);
  llvm::append_range(ports.shards, shards);
  ports.shardings.append(shardings);
  return success();
}

/// The ops, such as constants and a device's id, that give the members values which are no shards.
/// What comes from further out is the same on every device, and becomes an operand.
SmallVector<Operation *> RegionFormer::addSources(ArrayRef<Operation *> members, Ports &operands) {
  SetVector<Operation *> ops(members.begin(), members.end());
  SetVector<Value> wholes;
  for (size_t next = 0; next < ops.size(); ++next) {
    for (Value input : cuts(ops[next]) ? SetVector<Value>() : getInputs(ops[next])) {
      Operation *source = input.getDefiningOp();
      if (source && source->getBlock() == members.front()->getBlock() && !joins(source) &&
          !isa<sdy::ManualComputationOp>(source))
        ops.insert(source);
      else
        wholes.insert(input);
    }
  }
  for (Value whole : wholes) {
    operands.wholes.push_back(whole);
    operands.shards.push_back(whole);
    operands.shardings.push_back(getReplicatedSharding(whole.getType(), devices));
  }
  return SmallVector<Operation *>(ops.getArrayRef().drop_front(members.size()));
}

LogicalResult RegionFormer::formRegion(ArrayRef<Operation *> members) {
  Ports in, out;
  axes.clear();
  for (Operation *op : members)
    if (marksManualRegion(op) && failed(addPorts(cast<CustomCallOp>(op), cuts(op) ? in : out)))
      return failure();
  SmallVector<Operation *> sources = addSources(members, in), ops = sources;
  llvm::append_range(ops, members);
  if (!computeTopologicalSorting(ops))
    return refuse(members.back()) << " ends a manual region that needs its own results";

  MLIRContext *context = builder.getContext();
  Location loc = members.back()->getLoc();
  builder.setInsertionPoint(members.back());
  auto region =
      sdy::ManualComputationOp::create(builder, loc, ValueRange(out.wholes).getTypes(), in.wholes,
                                       sdy::TensorShardingPerValueAttr::get(context, in.shardings),
                                       sdy::TensorShardingPerValueAttr::get(context, out.shardings),
                                       sdy::ManualAxesAttr::get(context, axes.getArrayRef()));
  Block *body = builder.createBlock(&region.getBody());
  IRMapping inside;
  for (Value shard : in.shards)
    inside.map(shard, body->addArgument(shard.getType(), loc));
  for (Operation *op : ops)
    if (!marksManualRegion(op))
      builder.clone(*op, inside);
  sdy::ReturnOp::create(builder, loc,
                        llvm::map_to_vector(out.shards, [&](Value v) { return inside.lookup(v); }));

  for (auto [whole, result] : llvm::zip_equal(out.wholes, region.getResults()))
    whole.replaceAllUsesWith(result);
  for (Operation *op : llvm::reverse(ops)) {
    if (op->use_empty())
      op->erase();
    else if (!isMemoryEffectFree(op))
      return refuse(op) << " has effects, and is used both in a manual region and outside of it";
  }
  return success();
}

LogicalResult RegionFormer::formRegions(Block &block) {
  llvm::EquivalenceClasses<Operation *> regions;
  for (Operation &op : block) {
    if (marksManualRegion(&op))
      regions.insert(&op);
    for (Value input : getInputs(&op)) {
      Operation *source = input.getDefiningOp();
      if (!source || !regions.contains(source) || joins(source))
        continue;
      if (cuts(&op) || op.hasTrait<OpTrait::IsTerminator>())
        return refuse(&op)
               << " takes a shard; expected each manual region to end in the block "
               << "where it starts, and to hold another only in a function that it calls";
      regions.unionSets(source, &op);
    }
  }
  llvm::MapVector<Operation *, SmallVector<Operation *>> members;
  for (Operation &op : block)
    if (regions.contains(&op))
      members[regions.getLeaderValue(&op)].push_back(&op);
  for (const auto &[leader, ops] : members)
    if (failed(formRegion(ops)))
      return failure();
  if (!sortTopologically(&block))
    return refuse(block.getParentOp()) << " has a manual region that needs its own results";
  return success();
}

/// Restores the meshes that HLO carries as text. Returns the number of devices that the calls name.
static int64_t findDevices(ModuleOp module, ArrayRef<CustomCallOp> calls) {
  int64_t devices = Grid(module).partitions;
  if (auto meshes = parseFrontendAttribute<DictionaryAttr>(module, "xla.sdy.meshes")) {
    auto builder = OpBuilder::atBlockBegin(module.getBody());
    SymbolTable symbols(module);
    for (NamedAttribute entry : meshes)
      if (auto mesh = dyn_cast<sdy::MeshAttr>(entry.getValue());
          mesh && !symbols.lookup(entry.getName()))
        sdy::MeshOp::create(builder, module.getLoc(), entry.getName(), mesh);
  }
  for (CustomCallOp call : calls) {
    Value whole = cuts(call) ? (call.getInputs().empty() ? nullptr : call.getInputs().front())
                             : (call.getResults().empty() ? nullptr : call.getResult(0));
    if (StringAttr text = whole && !isFromShardy(call) ? findGspmdSharding(whole) : nullptr)
      devices = std::max(devices, countGspmdDevices(text));
  }
  return devices;
}

LogicalResult formManualRegions(ModuleOp module) {
  module.getContext()->loadDialect<sdy::SdyDialect>();
  SmallVector<CustomCallOp> calls;
  for (auto function : module.getOps<func::FuncOp>())
    function.walk([&](CustomCallOp call) {
      if (marksManualRegion(call))
        calls.push_back(call);
    });
  int64_t devices = findDevices(module, calls);
  // On one device, the calls are identities.
  if (devices == 1 && module.getOps<sdy::MeshOp>().empty())
    return success();
  // Forming a region copies the blocks in it, so those come first.
  DenseSet<Block *> marked;
  for (CustomCallOp call : calls)
    marked.insert(spreadResults(call)->getBlock());
  SmallVector<Block *> blocks;
  module.walk([&](Block *block) {
    if (marked.contains(block))
      blocks.push_back(block);
  });
  RegionFormer former(module.getContext(), devices);
  return success(
      llvm::all_of(blocks, [&](Block *block) { return succeeded(former.formRegions(*block)); }));
}

namespace {
struct FormManualRegionsPass : impl::FormManualRegionsPassBase<FormManualRegionsPass> {
  void runOnOperation() override {
    if (failed(formManualRegions(getOperation())))
      signalPassFailure();
  }
};
} // namespace

} // namespace tenon
