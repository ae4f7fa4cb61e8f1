#pragma once

#include "tenon/DispatchReport.h"

#include "mlir/IR/Diagnostics.h"

namespace tenon {

/// Words the diagnostics of one rules file, which may be about its ops or about the program's.
class RuleMessages {
public:
  RuleMessages(llvm::StringRef rulesName, llvm::StringRef programName, DispatchReport &report)
      : rulesName(rulesName), programName(programName), report(report) {}

  /// Adds a remark or a warning to the report, and keeps the first error. `step` is the op of the
  /// rules file to blame for a diagnostic that names none.
  void take(mlir::Diagnostic &diagnostic, mlir::Location step);

  /// The kind of the warnings that `take` is given.
  Warning::Kind warningKind = Warning::Kind::Other;

  /// Emits the error that was kept.
  void emitError(mlir::MLIRContext &context) const;

  /// "rules.mlir:3:5" or "model.mlir:12:5".
  std::string getPosition(mlir::Location location) const;

private:
  bool isInRules(mlir::Location location) const;
  std::string formatNotes(mlir::Diagnostic &diagnostic, llvm::StringRef indent,
                          llvm::StringRef label) const;

  llvm::StringRef rulesName, programName;
  DispatchReport &report;
  std::string errorPosition, errorText;
};

} // namespace tenon
