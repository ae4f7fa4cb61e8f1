#include "tenon/TargetRegistry.h"

#include "Core/Registry/Transaction.h"

#include <set>

using namespace mlir;
using namespace tenon;
using stablehlo::CompositeOp;
using stablehlo::CustomCallOp;

/// What in `type` is more than a value. Empty if nothing is.
static StringRef findImpurePart(Type type) {
  if (auto tuple = dyn_cast<TupleType>(type))
    for (Type element : tuple)
      if (StringRef part = findImpurePart(element); !part.empty())
        return part;
  if (isa<stablehlo::TokenType>(type))
    return "a token";
  if (isa<stablehlo::FutureType>(type))
    return "a future";
  return isa<BaseMemRefType>(type) ? "a buffer" : "";
}

/// What keeps `call` from being a function of values. Empty if nothing does.
static StringRef findImpurity(CustomCallOp call) {
  if (call.getHasSideEffect())
    return "side effects";
  if (!call.getOutputOperandAliases().empty())
    return "output aliases";
  for (TypeRange types : {TypeRange(call.getOperandTypes()), TypeRange(call.getResultTypes())})
    for (Type type : types)
      if (StringRef part = findImpurePart(type); !part.empty())
        return part;
  return {};
}

template <typename Op>
using Handler = std::function<LogicalResult(Op, PatternRewriter &)>;

/// The rules are wrapped around the stored handler, so that no caller can get past them.
template <typename Op>
static LogicalResult add(std::map<TargetRegistry::Key, Handler<Op>> &table,
                         std::vector<DialectRegistration> &dialects, TargetRegistry::Key key,
                         Handler<Op> handler, DialectRegistration registerDialects) {
  if (key.name.empty() || !handler || table.contains(key))
    return failure();
  table.emplace(std::move(key), [handler = std::move(handler)](Op op, PatternRewriter &rewriter) {
    return runTransaction(op, rewriter, [&] { return handler(op, rewriter); });
  });
  if (registerDialects)
    dialects.push_back(std::move(registerDialects));
  return success();
}

LogicalResult TargetRegistry::addCustomCall(StringRef name, CustomCallHandler handler,
                                            DialectRegistration registerDialects) {
  if (!handler)
    return failure();
  auto guarded = [handler = std::move(handler)](CustomCallOp op, PatternRewriter &rewriter) {
    if (StringRef impurity = findImpurity(op); !impurity.empty())
      return rewriter.notifyMatchFailure(
          op, "the call has " + impurity + ", which only a lowering or a native kernel may take");
    return handler(op, rewriter);
  };
  return add<CustomCallOp>(customCalls, dialects, {name.str()}, std::move(guarded),
                           std::move(registerDialects));
}

LogicalResult TargetRegistry::addLowering(StringRef name, CustomCallHandler handler,
                                          DialectRegistration registerDialects) {
  return add(lowerings, dialects, {name.str()}, std::move(handler), std::move(registerDialects));
}

LogicalResult TargetRegistry::addComposite(StringRef name, int32_t version,
                                           CompositeHandler handler,
                                           DialectRegistration registerDialects) {
  if (!handler)
    return failure();
  auto guarded = [=, handler = std::move(handler)](CompositeOp op, PatternRewriter &rewriter) {
    if (static_cast<int32_t>(op.getVersion()) != version)
      return rewriter.notifyMatchFailure(op, "it is for version " + Twine(version));
    return handler(op, rewriter);
  };
  return add<CompositeOp>(composites, dialects, {name.str(), version}, std::move(guarded),
                          std::move(registerDialects));
}

template <typename Table>
static const typename Table::mapped_type *lookup(const Table &table,
                                                 const TargetRegistry::Key &key) {
  auto entry = table.find(key);
  return entry == table.end() ? nullptr : &entry->second;
}

const CustomCallHandler *TargetRegistry::lookupCustomCall(StringRef name) const {
  return lookup(customCalls, {name.str()});
}

const CustomCallHandler *TargetRegistry::lookupLowering(StringRef name) const {
  return lookup(lowerings, {name.str()});
}

const CompositeHandler *TargetRegistry::lookupComposite(StringRef name, int32_t version) const {
  return lookup(composites, {name.str(), version});
}

void TargetRegistry::registerDependentDialects(DialectRegistry &registry) const {
  for (const DialectRegistration &registerDialects : dialects)
    registerDialects(registry);
}

std::vector<TargetRegistry::Key> TargetRegistry::getKeys() const {
  std::set<Key> keys;
  for (const auto *table : {&customCalls, &lowerings})
    for (const auto &entry : *table)
      keys.insert(entry.first);
  for (const auto &entry : composites)
    keys.insert(entry.first);
  return {keys.begin(), keys.end()};
}
