#include "Support/FirstError.h"

#include "mlir/IR/Location.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tenon;

namespace {

/// What a location says, innermost first. Fused and inlined ops have many of each part.
struct Places {
  Places(Location loc, StringRef source) {
    loc->walk([&](Location part) {
      if (auto named = dyn_cast<NameLoc>(part); named && name.empty())
        name = named.getName();
      if (auto range = dyn_cast<FileLineColRange>(part); range && range.getStartLine() != 0) {
        FileLineColRange &place = range.getFilename() == source ? inSource : inProducer;
        place = place ? place : range;
      }
      return WalkResult::advance();
    });
  }

  FileLineColRange inSource, inProducer;
  StringRef name;
};

std::string prefix(const Places &places, StringRef source) {
  if (!places.inSource)
    return (source + ": ").str();
  return llvm::formatv("{0}:{1}:{2}: ", source, places.inSource.getStartLine(),
                       places.inSource.getStartColumn());
}

std::string format(Diagnostic &diagnostic, StringRef source) {
  Places places(diagnostic.getLocation(), source);
  std::string message = prefix(places, source) + diagnostic.str();
  if (FileLineColRange origin = places.inProducer) {
    message +=
        llvm::formatv("\n  from {0}:{1}", origin.getFilename().getValue(), origin.getStartLine());
    if (!places.name.empty())
      message += (" (" + places.name + ")").str();
  } else if (!places.name.empty()) {
    message += ("\n  from " + places.name).str();
  }
  for (Diagnostic &note : diagnostic.getNotes()) {
    bool elsewhere = note.getLocation() != diagnostic.getLocation();
    message += "\n  " + (elsewhere ? prefix(Places(note.getLocation(), source), source) : "");
    message += note.str();
  }
  return message;
}

} // namespace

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
