// JAX writes an asynchronous collective as two custom calls, with its attributes in JSON. Here the
// first does all the work.
#include "Shipped.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/IR/Verifier.h"
#include "llvm/Support/JSON.h"

using namespace mlir;
using namespace tenon;
namespace json = llvm::json;

static std::optional<json::Object> readConfig(Operation *op) {
  auto notes = op->getAttrOfType<DictionaryAttr>("mhlo.frontend_attributes");
  auto text = notes ? notes.getAs<StringAttr>("async_collective_config") : nullptr;
  // The parser recurses at each bracket, and a config has at most one for each device and two more.
  constexpr size_t kMostBrackets = 1024 + 2;
  if (!text || text.getValue().count('{') + text.getValue().count('[') > kMostBrackets)
    return std::nullopt;
  std::optional<json::Value> value = llvm::expectedToOptional(json::parse(text.getValue()));
  return value && value->getAsObject() ? std::optional(*value->getAsObject()) : std::nullopt;
}

/// A number, or a table of devices; null for anything else.
static Attribute convertValue(Builder &b, const json::Value &value) {
  if (std::optional<int64_t> number = value.getAsInteger())
    return b.getI64IntegerAttr(*number);
  std::vector<std::vector<int64_t>> rows;
  json::Path::Root root;
  if (!json::fromJSON(value, rows, root))
    return nullptr;
  int64_t width = rows.empty() ? 2 : rows.front().size();
  SmallVector<int64_t> devices;
  for (const std::vector<int64_t> &row : rows) {
    if (int64_t(row.size()) != width)
      return nullptr;
    llvm::append_range(devices, row);
  }
  auto type = RankedTensorType::get({int64_t(rows.size()), width}, b.getI64Type());
  return DenseIntElementsAttr::get(type, devices);
}

static std::optional<NamedAttrList> convertConfig(Builder &b, const json::Object &config) {
  constexpr std::pair<StringLiteral, StringLiteral> kNames[] = {
      {"all_gather_dimension", "all_gather_dim"}, {"concat_dimension", "concat_dimension"},
      {"permutation", "source_target_pairs"},     {"replica_groups", "replica_groups"},
      {"scatter_dimension", "scatter_dimension"}, {"split_count", "split_count"},
      {"split_dimension", "split_dimension"}};
  NamedAttrList attributes;
  for (auto [key, name] : kNames)
    if (const json::Value *value = config.get(key)) {
      Attribute converted = convertValue(b, *value);
      if (!converted)
        return std::nullopt;
      attributes.set(name, converted);
    }
  constexpr int64_t kDeviceToDevice = 1;
  if (std::optional<int64_t> channel = config.getInteger("channel_id"))
    attributes.set("channel_handle",
                   stablehlo::ChannelHandleAttr::get(b.getContext(), *channel, kDeviceToDevice));
  if (config.getBoolean("use_global_device_ids").value_or(false))
    attributes.set("use_global_device_ids", b.getUnitAttr());
  return attributes;
}

template <typename Collective>
static LogicalResult start(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  std::optional<json::Object> config = readConfig(op);
  auto attributes = config ? convertConfig(rewriter, *config) : std::nullopt;
  if (!attributes || op->getNumOperands() != 1 || op->getNumResults() != 1)
    return rewriter.notifyMatchFailure(op, "it expects one operand, one result and JAX's config");
  OperationState state(op.getLoc(), Collective::getOperationName(), op->getOperands(),
                       op->getResultTypes(), *attributes);
  if (failed(state.name.verifyInherentAttrs(state.attributes, [&] { return op.emitOpError(); })))
    return failure();
  if constexpr (Collective::template hasTrait<OpTrait::OneRegion>()) {
    ArrayAttr callees = op.getCalledComputationsAttr();
    auto reducer = callees && callees.size() == 1
                       ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(
                             op, cast<FlatSymbolRefAttr>(callees[0]))
                       : nullptr;
    if (!reducer)
      return rewriter.notifyMatchFailure(op, "it expects one reducer");
    Block &body = state.addRegion()->emplaceBlock();
    for (Type type : reducer.getArgumentTypes())
      body.addArgument(type, op.getLoc());
    OpBuilder b(op.getContext());
    b.setInsertionPointToEnd(&body);
    auto call = func::CallOp::create(b, op.getLoc(), reducer, body.getArguments());
    stablehlo::ReturnOp::create(b, op.getLoc(), call.getResults());
  }
  Operation *collective = rewriter.create(state);
  if (failed(verify(collective)))
    return failure();
  rewriter.replaceOp(op, collective);
  return success();
}

static LogicalResult finish(stablehlo::CustomCallOp op, PatternRewriter &rewriter) {
  if (op->getNumOperands() != 1 || !llvm::equal(op->getOperandTypes(), op->getResultTypes()))
    return rewriter.notifyMatchFailure(op, "its result does not have the type of its one operand");
  rewriter.replaceOp(op, op->getOperands());
  return success();
}

LogicalResult tenon::registerCollectiveHandlers(TargetRegistry &registry) {
  const std::pair<std::string, CustomCallHandler> collectives[] = {
      {"all-gather", start<stablehlo::AllGatherOp>},
      {"all-reduce", start<stablehlo::AllReduceOp>},
      {"all-to-all", start<stablehlo::AllToAllOp>},
      {"collective-permute", start<stablehlo::CollectivePermuteOp>},
      {"reduce-scatter", start<stablehlo::ReduceScatterOp>}};
  for (const auto &[name, handler] : collectives)
    if (failed(registry.addCustomCall(name + "-start", handler)) ||
        failed(registry.addCustomCall(name + "-done", finish)))
      return failure();
  return success();
}
