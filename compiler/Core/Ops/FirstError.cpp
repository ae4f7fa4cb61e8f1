#include "Core/Ops/FirstError.h"

#include "Core/Ops/Locations.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace tenon;

static std::string format(Diagnostic &diagnostic, StringRef source) {
  if (auto given = dyn_cast<OpaqueLoc>(diagnostic.getLocation());
      given && given.getUnderlyingTypeID() == TypeID::get<FirstError>())
    return cast<NameLoc>(given.getFallbackLocation()).getName().str() + ": " + diagnostic.str();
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

Location FirstError::locateAt(StringRef position, MLIRContext &context) {
  return OpaqueLoc::get(0, TypeID::get<FirstError>(),
                        NameLoc::get(StringAttr::get(&context, position)));
}

llvm::Error FirstError::take() {
  if (message.empty())
    return llvm::createStringError(source + ": internal error: a step failed and gave no reason");
  return llvm::createStringError(std::exchange(message, {}));
}
