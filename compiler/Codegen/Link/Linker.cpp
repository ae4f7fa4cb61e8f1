#include "Codegen/Link/Linker.h"

#include "Base/Support/Memory.h"
#include "Base/Support/TemporaryPath.h"
#include "Codegen/Link/Architecture.h"
#include "Codegen/Link/Exports.h"

#include "lld/Common/Driver.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/InterfaceStub/ELFObjHandler.h"
#include "llvm/InterfaceStub/IFSStub.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

#include <csignal>
#include <map>
#include <mutex>
#include <pthread.h>
#include <set>

LLD_HAS_DRIVER(elf)

using namespace llvm;
using namespace tenon;

/// lld has global state. It must not be in use in the middle of a fork, either.
static std::mutex &getLldMutex() {
  static std::mutex mutex;
  [[maybe_unused]] static int isWatched =
      pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, [] { mutex.unlock(); });
  return mutex;
}

/// To guard lld's output, LLVM takes over the signals of the whole process, and deletes that file
/// at any of them. It installs its handlers only once, so this lets it, and puts the old ones back.
static void keepSignalHandlers() {
  std::array<struct sigaction, SIGSYS + 1> actions;
  for (int number = 1; number <= SIGSYS; ++number)
    sigaction(number, nullptr, &actions[number]);
  sys::RemoveFileOnSignal("");
  sys::DontRemoveFileOnSignal("");
  for (int number = 1; number <= SIGSYS; ++number)
    sigaction(number, &actions[number], nullptr);
}

static Error runLld(ArrayRef<const char *> arguments) {
  static bool canRun = true;
  std::lock_guard lock(getLldMutex());
  if (!canRun)
    return createStringError("the linker crashed earlier in this process; start a new one");
  std::string messages;
  raw_string_ostream stream(messages);
  lld::Result result{.retCode = 1, .canRunAgain = false};
  if (!runWithinMemory(
          [&] { result = lld::lldMain(arguments, stream, stream, {{lld::Gnu, &lld::elf::link}}); }))
    messages = "out of memory";
  canRun = result.canRunAgain;
  if (result.retCode != 0)
    return createStringError("linking failed: " + StringRef(messages).rtrim());
  return Error::success();
}

/// Writes a stand-in for each library that the kernels depend on, and adds its path.
static Error writeStubs(ArrayRef<NativeKernel::Object> kernels, const Processor &target,
                        StringRef folder, std::vector<std::string> &paths) {
  std::map<StringRef, std::set<StringRef>> libraries;
  for (const NativeKernel::Object &kernel : kernels)
    for (const NativeKernel::Object::Dependency &dependency : kernel.dependencies)
      libraries[dependency.soname].insert(dependency.functions.begin(), dependency.functions.end());
  for (const auto &[soname, functions] : libraries) {
    ifs::IFSStub stub;
    stub.SoName = soname;
    stub.Target.Arch = getElfMachine(target);
    stub.Target.Endianness = ifs::IFSEndiannessType::Little;
    stub.Target.BitWidth = ifs::IFSBitWidthType::IFS64;
    for (StringRef function : functions) {
      ifs::IFSSymbol &symbol = stub.Symbols.emplace_back(function.str());
      symbol.Type = ifs::IFSSymbolType::Func;
      symbol.Undefined = symbol.Weak = false;
    }
    paths.push_back((folder + "/stub" + Twine(paths.size()) + ".so").str());
    if (Error error = ifs::writeBinaryStub(paths.back(), stub))
      return error;
  }
  return Error::success();
}

/// lld maps its output, so on a full disk it would die of a signal.
static Error checkSpace(StringRef folder, ArrayRef<std::string> inputs, uint64_t bytes) {
  for (const std::string &input : inputs)
    if (uint64_t size = 0; !sys::fs::file_size(input, size))
      bytes += size;
  // Some file systems report no sizes at all.
  ErrorOr<sys::fs::space_info> space = sys::fs::disk_space(folder);
  if (!space || space->capacity == 0 || space->available >= bytes)
    return Error::success();
  return createStringError("cannot link in " + sys::path::parent_path(folder) + ": " +
                           std::make_error_code(std::errc::no_space_on_device).message() + " for " +
                           Twine(bytes) + " bytes; set TMPDIR to a folder that has room");
}

static std::string getScript(const Processor &target, bool isStatic) {
  // Only a shared library's sections are joined by their names' beginnings.
  if (isStatic)
    return "SECTIONS { .lrodata : { *(.lrodata .lrodata.*) } }";
  // Whatever a kernel's code exported would stay, used or not.
  const Exports &names = Exports::getPlaceholders();
  std::string script = names.query +
                       " = tenon_query; VERSION { { global: tenon_query; tenon_bind_kernels; "
                       "tenon_set_home; " +
                       names.query + "; " + names.exact + "; local: *; }; }";
  // Only on x86-64 does lld know to keep the weights from coming between the code and its data.
  if (target.isAArch64())
    script += " SECTIONS { .lrodata : { *(.lrodata .lrodata.*) } } INSERT BEFORE .rodata"
              " SECTIONS { .lbss : { *(.lbss) } } INSERT AFTER .bss";
  return script;
}

Expected<std::unique_ptr<MemoryBuffer>>
tenon::linkObjects(ArrayRef<MemoryFile> objects, ArrayRef<NativeKernel::Object> kernels,
                   ArrayRef<StringRef> runtime, const ConstantPool &constants,
                   const Processor &target, bool isStatic, StringRef identity) {
  // Writing a stub would install the handlers too.
  static std::once_flag once;
  std::call_once(once, keepSignalHandlers);
  SmallVector<std::string> files = {getScript(target, isStatic)};
  for (const NativeKernel::Object &kernel : kernels) {
    Expected<std::string> code = selectCode(kernel, target);
    if (!code)
      return code.takeError();
    if (!is_contained(files, *code))
      files.push_back(std::move(*code));
  }
  for (StringRef file : runtime)
    files.emplace_back(file);
  const tenon_system_files &system = getSystemFiles(target);
  if (!isStatic)
    for (const tenon_file &file : {system.libm_stub, system.libc_stub})
      files.emplace_back(file.bytes, file.size);
  std::vector<MemoryFile> support;
  for (StringRef file : files) {
    Expected<MemoryFile> copy = MemoryFile::create(file);
    if (!copy)
      return copy.takeError();
    support.push_back(std::move(*copy));
  }
  std::vector<std::string> paths;
  for (const MemoryFile &file : concat<const MemoryFile>(objects, support))
    paths.push_back(file.getFreshPath());

  // lld renames its output into place, so it needs a real folder.
  TemporaryPath temporary;
  if (std::error_code error = temporary.create([](SmallVectorImpl<char> &made) {
        std::error_code error = sys::fs::createUniqueDirectory("tenon", made);
        // It is about to hold the weights.
        return error ? error : sys::fs::setPermissions(made, sys::fs::owner_all);
      }))
    return createStringError("cannot create a temporary folder (" + error.message() +
                             "); set TMPDIR to a writable one");
  StringRef folder = temporary.get();
  std::string output = (folder + "/library.so").str();
  const Exports &names = Exports::getPlaceholders();
  std::string buildId = "--build-id=0x" + toHex(identity);
  SmallVector<const char *> arguments = {"ld.lld",
                                         "-o",
                                         output.c_str(),
                                         "--threads=1",
                                         "--undefined=tenon_query",
                                         "-u",
                                         names.exact.c_str(),
                                         "--gc-sections"};
  if (isStatic) {
    // The user's linker would otherwise merge inline functions whose symbols have become local.
    arguments.append({"--relocatable", "--force-group-allocation"});
  } else {
    arguments.append({"--shared", "--no-undefined", "--as-needed", "--eh-frame-hdr",
                      "--hash-style=gnu", "-znow", "-znoexecstack", "--undefined-version",
                      "--soname", names.soname.c_str(), buildId.c_str()});
    if (Error error = writeStubs(kernels, target, folder, paths))
      return error;
  }
  for (const std::string &path : paths)
    arguments.push_back(path.c_str());
  if (Error error = checkSpace(folder, paths, constants.getEmbeddedBytes()))
    return error;
  if (Error error = runLld(arguments))
    return error;
  if (Error error = constants.fillIn(output))
    return error;
  return errorOrToExpected(
      MemoryBuffer::getFile(output, /*IsText=*/false, /*RequiresNullTerminator=*/false));
}
