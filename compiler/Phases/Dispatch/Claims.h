#pragma once

#include "Core/Registry/Offer.h"
#include "Phases/Dispatch/Passes.h"
#include "tenon/Options.h"

namespace tenon {

/// Everyone who may take a named op, in the order in which they are asked.
class Claims {
public:
  explicit Claims(const ShippedHandlers &shipped);
  /// Loads the plug-ins, and refuses two claims on one op. `options` must outlive the result.
  static llvm::Expected<Claims> gather(const CompileOptions &options,
                                       const ShippedHandlers &shipped);

  void registerDependentDialects(mlir::DialectRegistry &dialects) const;

  /// Whether anyone would be offered `op`.
  bool covers(mlir::Operation *op) const;
  /// Whether Tenon's own handlers claim `op`, and none of the user's.
  bool isOnlyShipped(mlir::Operation *op) const;

  /// Offers `op` to each in turn until one takes it, and writes their answers to `record`.
  Outcome offer(mlir::Operation *op, mlir::PatternRewriter &rewriter, NamedOp &record) const;

  /// The claimed names that `name` may be a misspelling of, quoted and listed. Empty if none.
  std::string suggest(llvm::StringRef name) const;

  /// A warning for each kernel that none of `ops` went to.
  std::vector<Warning> findIdleKernels(llvm::ArrayRef<NamedOp> ops) const;

private:
  /// A registry or a kernel.
  struct Source {
    Claimant claimant;
    std::vector<TargetRegistry::Key> keys;
    const TargetRegistry *registry = nullptr;
    const NativeKernel *kernel = nullptr;

    bool claims(const TargetRegistry::Key &key) const;
    Answer offer(mlir::Operation *op, const TargetRegistry::Key &key,
                 mlir::PatternRewriter &rewriter) const;
  };

  /// Adds `source` just ahead of the shipped handlers.
  llvm::Error add(Source source);

  std::vector<Source> sources;
  std::vector<std::shared_ptr<const TargetRegistry>> registries;
};

} // namespace tenon
