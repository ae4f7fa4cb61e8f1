// Built with exceptions.

#include "Core/Ops/Invariant.h"

#include "Core/Ops/Locations.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

namespace {
struct BrokenInvariant {
  mlir::Location loc;
  const char *expected;
  std::source_location check;
};
} // namespace

void tenon::failInternally(mlir::Location loc, const char *expected, std::source_location check) {
  throw BrokenInvariant{loc, expected, check}; // NOLINT(bugprone-std-exception-baseclass)
}

llvm::Error tenon::runWithInvariants(llvm::function_ref<llvm::Error()> work,
                                     llvm::StringRef source) {
  try {
    return work();
  } catch (const BrokenInvariant &broken) {
    // The context's diagnostic handlers may be in frames that are gone.
    Places places(broken.loc, source);
    return llvm::createStringError(llvm::formatv(
        "{0}: internal error: Tenon expected {1} ({2}:{3}). This is a fault of Tenon's, which -O0 "
        "may avoid; please report it with the program{4}",
        places.position, broken.expected, llvm::sys::path::filename(broken.check.file_name()),
        broken.check.line(), places.getTrailer()));
  }
}
