// The phase that runs the user's Transform scripts. docs/extend/rules.md is its manual.
#pragma once

#include "mlir/Pass/Pass.h"

namespace tenon {

struct DispatchReport;
struct RulesFile;

struct RulesOptions {
  llvm::ArrayRef<RulesFile> files;
  /// If not null, receives the matches, remarks and warnings.
  DispatchReport *report = nullptr;
  /// The file that the program came from, for messages.
  std::string source;
  /// Only reads and checks the files.
  bool rehearse = false;
  /// In place of `files`, for a pipeline that is written as text. Their messages are MLIR's own
  /// diagnostics.
  std::vector<std::string> paths;
  /// See `CompileOptions::trustRules`.
  bool trusted = false;
};

std::unique_ptr<mlir::Pass> createApplyRulesPass(const RulesOptions &options);

void registerRulesPasses();

/// Adds the Transform and IRDL dialects, with upstream's extensions and Tenon's. None is loaded
/// until a script is read.
void registerRuleDialects(mlir::DialectRegistry &registry);

} // namespace tenon
