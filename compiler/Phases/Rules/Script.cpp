#include "Phases/Rules/Script.h"

#include "Phases/Import/Formats.h"
#include "Phases/Rules/Observe.h"
#include "Phases/Rules/Trust.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::transform;
using namespace tenon;

/// Other passes may write files, or make ops that only Tenon's own phases should.
static LogicalResult checkPass(ApplyRegisteredPassOp op) {
  static constexpr StringRef kPasses[] = {"canonicalize", "cse"};
  [[maybe_unused]] static const bool areRegistered = (registerCanonicalizer(), registerCSE(), true);
  if (llvm::is_contained(kPasses, op.getPassName()))
    return success();
  return emitError(op.getLoc()) << "a rule cannot run the pass '" << op.getPassName()
                                << "'; expected one of: " << llvm::join(ArrayRef(kPasses), ", ");
}

/// The later phases trust the attributes of these dialects.
static LogicalResult checkAnnotation(AnnotateOp op) {
  if (!op.getName().starts_with("tenon.") && !op.getName().starts_with("llvm."))
    return success();
  return emitError(op.getLoc()) << "a rule cannot set '" << op.getName()
                                << "'; names that start with 'tenon.' or 'llvm.' are Tenon's own";
}

static LogicalResult checkOp(Operation *op) {
  StringRef dialect = op->getName().getDialectNamespace();
  if ((dialect != "transform" && dialect != "irdl" && dialect != "tenon_irdl" &&
       !isa<ModuleOp>(op)) ||
      isa<ObserveOp, VisitOp>(op))
    return emitError(op->getLoc()) << "a rules file cannot hold '" << op->getName()
                                   << "'; expected ops of the transform and irdl dialects";
  if (isa<ApplyConversionPatternsOp>(op) ||
      op->getName().getStringRef() == "transform.loop.outline")
    return emitError(op->getLoc())
           << "'" << op->getName()
           << "' is not supported: Tenon itself outlines and lowers what a rule scheduled";
  return success();
}

namespace {
/// The interpreter would overflow the stack. Upstream's verifier follows only `transform.include`.
class RecursionCheck {
public:
  LogicalResult visit(NamedSequenceOp sequence) {
    if (finished.contains(sequence))
      return success();
    if (!begun.insert(sequence).second)
      return emitError(sequence.getLoc())
             << "@" << sequence.getSymName() << " uses itself; rules cannot be recursive";
    WalkResult result = sequence.walk([&](Operation *op) {
      return op->getAttrDictionary().walk([&](SymbolRefAttr name) -> WalkResult {
        auto used = symbols.lookupNearestSymbolFrom<NamedSequenceOp>(op, name);
        return used ? visit(used) : success();
      });
    });
    finished.insert(sequence);
    return failure(result.wasInterrupted());
  }

private:
  SymbolTableCollection symbols;
  DenseSet<Operation *> begun, finished;
};
} // namespace

static FailureOr<NamedSequenceOp> findEntry(ModuleOp module) {
  StringRef name = TransformDialect::kTransformEntryPointSymbolName;
  SmallVector<NamedSequenceOp> entries;
  module.walk([&](NamedSequenceOp sequence) {
    if (sequence.getSymName() == name)
      entries.push_back(sequence);
  });
  if (entries.size() != 1)
    return emitError(entries.empty() ? module.getLoc() : entries[1].getLoc())
           << "expected one 'transform.named_sequence @" << name << "', and found "
           << entries.size();
  NamedSequenceOp entry = entries.front();
  if (entry.isExternal() || entry.getNumArguments() != 1 ||
      !isa<TransformHandleTypeInterface>(entry.getArgument(0).getType()))
    return emitError(entry.getLoc())
           << "@" << name << " needs a body, and one argument: a handle to the program";
  return entry;
}

FailureOr<Script> Script::read(llvm::MemoryBufferRef file, MLIRContext &context, bool isTrusted) {
  Location start = FileLineColLoc::get(&context, file.getBufferIdentifier(), 1, 1);
  if (!isText(file.getBuffer()) || file.getBuffer().contains('\0'))
    return emitError(start, "not a rules file: expected Transform IR as UTF-8 text");
  // Types and attributes of its extensions are parsed only by a loaded dialect.
  context.loadDialect<TransformDialect>();
  // Upstream's ops create ops of more dialects than they declare.
  for (StringRef dialect : {"affine", "arith", "bufferization", "complex", "linalg", "math",
                            "memref", "scf", "tensor", "ub", "vector"})
    context.getOrLoadDialect(dialect);
  OwningOpRef<ModuleOp> module = ModuleOp::create(start);
  Block &top = *module->getBody();
  auto isRefused = [&](auto check) {
    return top.walk<WalkOrder::PreOrder>(check).wasInterrupted();
  };
  if (failed(readText(file, top, context)) || failed(checkLimits(top)) ||
      isRefused([](Operation *op) { return WalkResult(checkOp(op)); }) || failed(verify(*module)) ||
      isRefused([](ApplyRegisteredPassOp op) { return WalkResult(checkPass(op)); }) ||
      isRefused([](AnnotateOp op) { return WalkResult(checkAnnotation(op)); }))
    return failure();
  if (!isTrusted && failed(checkUntrustedScript(*module)))
    return failure();
  FailureOr<NamedSequenceOp> entry = findEntry(*module);
  if (failed(entry) || failed(RecursionCheck().visit(*entry)))
    return failure();
  return Script{std::move(module), *entry};
}
