#include "Support/FirstError.h"

#include "Support/Locations.h"

using namespace mlir;
using namespace tenon;

static std::string format(Diagnostic &diagnostic, StringRef source) {
  Places places(diagnostic.getLocation(), source);
  std::string message = places.position + ": " + diagnostic.str() + places.getTrailer();
  for (Diagnostic &note : diagnostic.getNotes()) {
    bool elsewhere = note.getLocation() != diagnostic.getLocation();
    message += "\n  " + (elsewhere ? Places(note.getLocation(), source).position + ": " : "");
    message += note.str();
  }
  return message;
}

FirstError::FirstError(MLIRContext &context, StringRef source)
    : ScopedDiagnosticHandler(&context), source(source) {
  setHandler([this](Diagnostic &diagnostic) {
    if (message.empty() && diagnostic.getSeverity() == DiagnosticSeverity::Error)
      message = format(diagnostic, this->source);
    return success();
  });
}

llvm::Error FirstError::take() {
  if (message.empty())
    return llvm::createStringError(source + ": internal error: a step failed and gave no reason");
  return llvm::createStringError(std::exchange(message, {}));
}
