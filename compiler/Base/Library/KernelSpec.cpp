#include "tenon/NativeKernel.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace tenon;

Expected<NativeKernelSpec> NativeKernelSpec::parse(StringRef text) {
  auto [key, place] = text.split('=');
  auto [name, version] = key.rsplit('@');
  auto [file, symbol] = place.rsplit(':');
  int32_t number = 0;
  bool hasVersion = name.size() != key.size();
  if (name.empty() || file.empty() || symbol.empty() || place.contains('\0') ||
      (hasVersion && (version.getAsInteger(10, number) || number < 0)))
    return createStringError("expected a kernel as NAME[@VERSION]=LIB.so:SYMBOL, found '" + text +
                             "'");

  SmallString<128> path = file;
  if (file.contains('/') || sys::fs::exists(file)) {
    if (std::error_code error = sys::fs::make_absolute(path))
      return createFileError(file, error);
    sys::path::remove_dots(path);
  }
  return NativeKernelSpec{name.str(),
                          hasVersion ? std::optional(number) : std::nullopt,
                          {NativeKernel::File{std::string(path), symbol.str()}}};
}
