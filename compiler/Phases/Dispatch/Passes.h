#pragma once

#include "tenon/Dialect/StableHLO.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Pass/Pass.h"

namespace tenon {

class Claims;
class TargetRegistry;
struct DispatchReport;

#define GEN_PASS_DECL
#include "Phases/Dispatch/Passes.h.inc"

/// The handlers that come with Tenon, in the order in which they are asked.
using ShippedHandlers = std::vector<std::shared_ptr<const TargetRegistry>>;

struct DispatchOptions {
  /// Null for the shipped handlers alone.
  const Claims *claims = nullptr;
  DispatchReport *report = nullptr;
  /// The file that the program came from, for the report's locations.
  std::string source;
  /// Asks no handler, and leaves alone the ops that one might take.
  bool rehearse = false;
  /// In place of `claims`, for a pipeline that is written as text: as `--kernel` and `--plugin`.
  std::vector<std::string> kernels, plugins;
};

std::unique_ptr<mlir::Pass> createOfferNamedOpsPass(const ShippedHandlers &shipped,
                                                    const DispatchOptions &options = {});

/// Replaces `op` with a call to its decomposition.
void decompose(stablehlo::CompositeOp op, mlir::RewriterBase &rewriter);

} // namespace tenon
