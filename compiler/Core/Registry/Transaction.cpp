#include "Core/Registry/Transaction.h"

#include "Core/Ops/Locations.h"
#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tenon;

std::string tenon::describeNamedOp(Operation *op) {
  if (auto composite = dyn_cast<stablehlo::CompositeOp>(op))
    return ("composite '" + composite.getName() + "'").str();
  return ("custom call '" + cast<stablehlo::CustomCallOp>(op).getCallTargetName() + "'").str();
}

/// Null for a custom call.
static StringAttr getLocationName(Operation *op) {
  auto composite = dyn_cast<stablehlo::CompositeOp>(op);
  if (!composite)
    return {};
  std::string name = (kCompositePrefix + composite.getName()).str();
  for (DictionaryAttr attributes :
       {composite.getCompositeAttributesAttr(), op->getDiscardableAttrDictionary()})
    if (auto profile = attributes ? attributes.getAs<StringAttr>("numerical_profile") : nullptr)
      return StringAttr::get(op->getContext(), name + " (" + profile.getValue() + ")");
  return StringAttr::get(op->getContext(), name);
}

static bool canStandFor(Type replacement, Type original) {
  return replacement == original ||
         (isa<TensorType>(replacement) && isa<TensorType>(original) &&
          getElementTypeOrSelf(replacement) == getElementTypeOrSelf(original) &&
          succeeded(verifyCompatibleShape(replacement, original)));
}

namespace {
/// While it lives, stands between a rewriter and its listener, which still hears everything.
class Transaction final : public RewriterBase::ForwardingListener {
public:
  Transaction(Operation *op, PatternRewriter &rewriter)
      : ForwardingListener(rewriter.getListener()), rewriter(rewriter),
        outerListener(rewriter.getListener()), subject(op), name(getLocationName(op)) {
    // A handler may take a region's body without the rewriter.
    markMoved(op);
    rewriter.setListener(this);
  }
  ~Transaction() override { rewriter.setListener(outerListener); }

  /// Each of these two returns how the handler broke the rules, if it did.
  std::string commit() {
    for (Operation *op : getOutermostCreated())
      markCreated(op);
    return fault;
  }

  std::string rollBack() {
    if (changedOriginal)
      return "changed the program and then declined; make every check before the first change";
    llvm::SetVector<Operation *> outermost = getOutermostCreated();
    for (Operation *op : llvm::reverse(outermost)) {
      op->dropAllUses();
      rewriter.eraseOp(op);
    }
    return fault;
  }

private:
  void notifyOperationInserted(Operation *op, OpBuilder::InsertPoint previous) override {
    if (previous.isSet() || moved.contains(op))
      noteMove(op);
    else
      markCreated(op);
    ForwardingListener::notifyOperationInserted(op, previous);
  }

  void notifyBlockInserted(Block *block, Region *previous, Region::iterator position) override {
    if (previous)
      for (Operation &op : *block)
        noteMove(&op);
    if (Operation *parent = block->getParentOp())
      noteChange(parent);
    ForwardingListener::notifyBlockInserted(block, previous, position);
  }

  void notifyOperationModified(Operation *op) override {
    noteChange(op);
    ForwardingListener::notifyOperationModified(op);
  }

  void notifyOperationReplaced(Operation *op, Operation *replacement) override {
    checkReplacement(op, replacement->getResults());
    ForwardingListener::notifyOperationReplaced(op, replacement);
  }

  void notifyOperationReplaced(Operation *op, ValueRange replacement) override {
    checkReplacement(op, replacement);
    ForwardingListener::notifyOperationReplaced(op, replacement);
  }

  void notifyOperationErased(Operation *op) override {
    noteChange(op);
    ForwardingListener::notifyOperationErased(op);
    if (op == subject) {
      if (!op->use_empty() && fault.empty())
        fault = "erased it while its results were in use";
      // MLIR would leave the uses dangling.
      op->dropAllUses();
      subject = nullptr;
    }
    created.erase(op);
    moved.erase(op);
  }

  void checkReplacement(Operation *op, ValueRange values) {
    if (op != subject || !fault.empty())
      return;
    if (values.size() != op->getNumResults()) {
      fault = llvm::formatv("gave {0} results; expected {1}", values.size(), op->getNumResults());
      return;
    }
    for (auto [value, result] : llvm::zip_equal(values, op->getResults()))
      if (value && !canStandFor(value.getType(), result.getType()))
        fault = llvm::formatv("gave {0} for result {1}; expected {2}", value.getType(),
                              result.getResultNumber(), result.getType());
      else if (!value && !result.use_empty())
        fault = llvm::formatv("gave no value for result {0}", result.getResultNumber());
  }

  void noteChange(Operation *op) { changedOriginal |= !created.contains(op); }

  void noteMove(Operation *op) {
    noteChange(op);
    if (!created.contains(op))
      markMoved(op);
  }

  void markMoved(Operation *root) {
    root->walk([&](Operation *op) {
      if (!created.contains(op))
        moved.insert(op);
    });
  }

  /// An op's regions may have been filled where no listener heard of it.
  void markCreated(Operation *root) {
    root->walk([&](Operation *op) {
      if (moved.contains(op))
        return;
      if (created.insert(op).second)
        creationOrder.push_back(op);
      // Handlers often give one new op the location of another.
      if (name && !namedLocations.contains(op->getLoc())) {
        op->setLoc(NameLoc::get(name, op->getLoc()));
        namedLocations.insert(op->getLoc());
      }
    });
  }

  llvm::SetVector<Operation *> getOutermostCreated() const {
    llvm::SetVector<Operation *> outermost;
    for (Operation *op : creationOrder)
      if (created.contains(op) && !created.contains(op->getParentOp()))
        outermost.insert(op);
    return outermost;
  }

  PatternRewriter &rewriter;
  OpBuilder::Listener *outerListener;
  /// The op that the handler was given, until it is erased.
  Operation *subject;
  StringAttr name;
  DenseSet<Location> namedLocations;
  DenseSet<Operation *> created, moved;
  /// May hold ops that have been erased since.
  SmallVector<Operation *> creationOrder;
  bool changedOriginal = false;
  std::string fault;
};
} // namespace

LogicalResult tenon::runTransaction(Operation *op, PatternRewriter &rewriter,
                                    function_ref<LogicalResult()> handler) {
  Location loc = op->getLoc();
  std::string description = describeNamedOp(op);
  rewriter.setInsertionPoint(op);
  Transaction transaction(op, rewriter);
  LogicalResult result = handler();
  std::string fault = succeeded(result) ? transaction.commit() : transaction.rollBack();
  if (!fault.empty())
    return emitError(loc) << "the handler of " << description << " " << fault;
  // Erasing what the handler created may have taken the insertion point with it.
  if (failed(result))
    rewriter.setInsertionPoint(op);
  return result;
}
