#include "Codegen/Link/Output.h"

#include "Base/Library/Replace.h"
#include "Base/Library/SideFile.h"
#include "Codegen/Link/Archive.h"
#include "Codegen/Link/Header.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace tenon;

static Error checkFiles(const Output &output) {
  // The user has named this one, but a model or a kernel is surely named by mistake.
  auto mayLibraryGo = [&](StringRef bytes) {
    SmallString<128> target;
    return Library::isLibrary(bytes)
               ? isOwnCode(bytes)
               : !sys::fs::real_path(output.library, target) && Library::isLibraryName(target);
  };
  if (!isDeviceOrPipe(output.library))
    if (Error error = checkReplaceable(output.library, "a library that Tenon wrote", mayLibraryGo))
      return error;
  if (Error error = checkReplaceable(output.header, "a header that Tenon wrote", isGeneratedHeader))
    return error;
  return checkReplaceable(output.weights, "a side file that Tenon wrote", isSideFile);
}

Expected<Output> Output::plan(StringRef path, bool hasSideFile, StringRef soname) {
  auto getSibling = [&](StringRef extension) {
    SmallString<128> sibling = path;
    sys::path::replace_extension(sibling, extension);
    return std::string(sibling);
  };
  Output output{path.str(), getSibling("h"), hasSideFile ? getSibling("weights") : "",
                path.ends_with(".a"), soname.str()};
  if (path.empty())
    return createStringError("expected the library's path, such as model.so");
  if (output.header == path || output.weights == path)
    return createStringError("cannot write a library to " + path + ", where its " +
                             (output.header == path ? "header goes" : "weights go") +
                             "; use the extension .so");
  if (size_t most = Exports::getPlaceholders().soname.size();
      !soname.empty() && (output.isStatic || soname.size() > most || soname.contains('\0')))
    return createStringError("cannot give " + path +
                             " that SONAME; expected a shared library, and at most " + Twine(most) +
                             " bytes");
  if (isDeviceOrPipe(path)) {
    if (hasSideFile)
      return createStringError("cannot put a side file beside " + path + ", which is not a file");
    output.header.clear();
  }
  if (Error error = checkFiles(output))
    return error;
  return output;
}

Error Output::write(MemoryBufferRef linked, const LibraryInterface &interface,
                    FileContents writeWeights) const {
  // A compilation takes long enough for the user to make a file.
  if (Error error = checkFiles(*this))
    return error;
  Exports exports(library, interface.identity);
  if (!soname.empty())
    exports.soname = soname;
  auto writeLibrary = [&](raw_ostream &out) -> Error {
    Patches patches;
    if (Error error = removeKernelFolders(linked.getBuffer(), library, soname, patches))
      return error;
    if (!isStatic) {
      Error error = exports.patch(linked.getBuffer(), patches);
      return error ? std::move(error) : writePatched(linked.getBuffer(), patches, out);
    }
    if (patches.empty())
      return writeStaticLibrary(linked, exports, out);
    SmallString<0> object;
    raw_svector_ostream stream(object);
    Error error = writePatched(linked.getBuffer(), patches, stream);
    return error ? std::move(error) : writeStaticLibrary({object, ""}, exports, out);
  };
  auto writeText = [&](raw_ostream &out) {
    out << writeHeader(interface, exports, isStatic);
    return Error::success();
  };
  SmallVector<NewFile> files = {{library, writeLibrary}};
  if (hasSideFile())
    files.push_back({weights, writeWeights});
  if (!header.empty())
    files.push_back({header, writeText});
  return writeFiles(files);
}

Error Output::write(const Library &loaded) const {
  if (!loaded.boundKernels().empty())
    return refuseBoundKernel(loaded.boundKernels().front().name);
  if (loaded.description().weights_file)
    return createStringError("cannot save a library that has a side file; copy its files");
  if (isStatic)
    return createStringError("cannot save a shared library as " + library +
                             "; make a static one from the model, with `tenon compile` or "
                             "tenon.build");
  return write({loaded.bytes(), library}, LibraryInterface::read(loaded));
}

Error tenon::refuseBoundKernel(StringRef name) {
  return createStringError("cannot save a library that uses the kernel '" + name +
                           "', which exists only in this process; give it as LIB.so:SYMBOL");
}
