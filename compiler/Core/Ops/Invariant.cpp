#include "Core/Ops/Invariant.h"

#include "Base/Support/Abandon.h"
#include "Core/Ops/Locations.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

void tenon::failInternally(mlir::Location loc, const char *expected, std::source_location check) {
  // The context's diagnostic handlers may be in frames that are gone by then.
  abandon([=](llvm::StringRef source) -> std::string {
    Places places(loc, source);
    return llvm::formatv(
        "{0}: internal error: Tenon expected {1} ({2}:{3}). This is a fault of Tenon's, which -O0 "
        "may avoid; please report it with the program{4}",
        places.position, expected, llvm::sys::path::filename(check.file_name()), check.line(),
        places.getTrailer());
  });
}
