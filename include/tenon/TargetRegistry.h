// Handlers that claim a `stablehlo.composite` or `stablehlo.custom_call` by name.
// docs/extend/plugins.md has a worked example and the rules in full.
#pragma once

#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tenon {

/// A handler makes every change through the rewriter, which points just before the op. It ends in
/// one of three ways:
///   - it rewrites the op and returns success;
///   - it declines, with `return rewriter.notifyMatchFailure(op, "why")`. Ops that it created are
///     erased; it must have changed nothing else;
///   - it emits an error, which fails the compilation.
/// Several threads may call it at once, on different ops.
using CustomCallHandler =
    std::function<mlir::LogicalResult(stablehlo::CustomCallOp, mlir::PatternRewriter &)>;
using CompositeHandler =
    std::function<mlir::LogicalResult(stablehlo::CompositeOp, mlir::PatternRewriter &)>;

/// Inserts the dialects of the ops that a handler creates.
using DialectRegistration = std::function<void(mlir::DialectRegistry &)>;

/// Handlers by name. A copy is independent of the original. Adding fails, and changes nothing, if
/// the name or the handler is empty or the key is taken. Adding never moves an earlier handler.
class TargetRegistry {
public:
  /// For calls on pure values. The handler never sees a call with side effects or output aliases,
  /// or with a token, future or buffer at any depth of its operands or results.
  mlir::LogicalResult addCustomCall(llvm::StringRef name, CustomCallHandler handler,
                                    DialectRegistration registerDialects = {});

  /// For every call of the target `name` that no `addCustomCall` handler takes. The handler must
  /// keep the order of the call's effects, and honour its layouts.
  mlir::LogicalResult addLowering(llvm::StringRef name, CustomCallHandler handler,
                                  DialectRegistration registerDialects = {});

  /// Each op that the handler creates gets the location `composite NAME`, or
  /// `composite NAME (PROFILE)` if the composite has a `numerical_profile`, around its own.
  mlir::LogicalResult addComposite(llvm::StringRef name, int32_t version, CompositeHandler handler,
                                   DialectRegistration registerDialects = {});

  /// Null if there is none. What is said above holds for whoever calls the result.
  const CustomCallHandler *lookupCustomCall(llvm::StringRef name) const;
  const CustomCallHandler *lookupLowering(llvm::StringRef name) const;
  const CompositeHandler *lookupComposite(llvm::StringRef name, int32_t version) const;

  /// Adds the dialects that the entries declare.
  void registerDependentDialects(mlir::DialectRegistry &registry) const;

  struct Key {
    std::string name;
    /// None for a custom call.
    std::optional<int32_t> version;

    auto operator<=>(const Key &) const = default;
  };
  /// What has a handler or a lowering, sorted.
  std::vector<Key> getKeys() const;

private:
  std::map<Key, CustomCallHandler> customCalls, lowerings;
  std::map<Key, CompositeHandler> composites;
  std::vector<DialectRegistration> dialects;
};

/// Offers each composite and custom call to a snapshot of `registry`, and then the ones that its
/// handlers create. It loads the declared dialects, leaves declined ops as they are, folds and
/// merges nothing, and fails if the rewrites do not converge.
std::unique_ptr<mlir::Pass>
createRewriteRegisteredCustomCallsAndCompositesPass(const TargetRegistry &registry);

/// Adds a snapshot of `registry` as patterns for another driver, whose owner loads the dialects of
/// `registerDependentDialects`.
void populateTargetRewritePatterns(mlir::RewritePatternSet &patterns,
                                   const TargetRegistry &registry);

/// Turns every composite into a call to its decomposition.
std::unique_ptr<mlir::Pass> createDecomposeCompositesPass();

} // namespace tenon
