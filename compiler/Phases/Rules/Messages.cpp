#include "Phases/Rules/Messages.h"

#include "Core/Ops/FirstError.h"
#include "Core/Ops/Locations.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace tenon;

bool RuleMessages::isInRules(Location location) const {
  return Places(location, rulesName).position != rulesName;
}

std::string RuleMessages::getPosition(Location location) const {
  return Places(location, isInRules(location) ? rulesName : programName).position;
}

std::string RuleMessages::formatNotes(Diagnostic &diagnostic, StringRef indent,
                                      StringRef label) const {
  std::string text;
  for (Diagnostic &note : diagnostic.getNotes())
    text += ("\n" + indent + getPosition(note.getLocation()) + ": " + label + note.str()).str();
  return text;
}

void RuleMessages::take(Diagnostic &diagnostic, Location step) {
  Location location = diagnostic.getLocation();
  if (diagnostic.getSeverity() == DiagnosticSeverity::Remark) {
    report.remarks.push_back(getPosition(location) + ": remark: " + diagnostic.str() +
                             formatNotes(diagnostic, "", "note: "));
    return;
  }
  std::string position = getPosition(isInRules(location) ? location : step);
  std::string text = diagnostic.str();
  // Some of upstream's messages go on to print the whole program.
  text = StringRef(text).split(" -> \n").first.str();
  if (!isInRules(location) && !isa<UnknownLoc>(location))
    text += "\n  at " + Places(location, programName).str();
  text += formatNotes(diagnostic, "  ", "");
  if (diagnostic.getSeverity() != DiagnosticSeverity::Error) {
    // A warning is one line.
    report.warnings.push_back(
        {warningKind, position + ": " + llvm::join(llvm::split(text, "\n  "), "; ")});
  } else if (errorPosition.empty()) {
    errorPosition = position;
    errorText = text;
  }
}

void RuleMessages::emitError(MLIRContext &context) const {
  mlir::emitError(FirstError::locateAt(errorPosition, context), errorText);
}
