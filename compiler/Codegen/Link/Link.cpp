#include "Codegen/Link/Link.h"

#include "Base/Library/Cancellation.h"
#include "Base/Library/Patches.h"
#include "Base/Support/Memory.h"
#include "Codegen/Host/Passes.h"
#include "Codegen/Link/CodeObject.h"
#include "Codegen/Link/Descriptor.h"
#include "Codegen/Link/Linker.h"
#include "Codegen/Link/Output.h"
#include "Codegen/Link/Partition.h"
#include "Codegen/Link/Sites.h"
#include "Core/Ops/ConstantBytes.h"
#include "Dialect/Tenon/Extents.h"
#include "tenon/Library.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Support/xxhash.h"

#include <climits>
#include <mutex>

using namespace mlir;
using namespace tenon;

/// A few bytes of text can ask for a splat of any size.
static constexpr int64_t kMaxSplatBytes = 1 << 30;

static LogicalResult report(Location loc, llvm::Error error) {
  return emitError(loc, llvm::toString(std::move(error)));
}

static FailureOr<Constant> getConstant(LLVM::GlobalOp global, ElementsAttr value) {
  int64_t count = value.getNumElements();
  int64_t elementBytes = getElementBytes(value.getElementType());
  Constant constant;
  constant.bytes = llvm::toStringRef(getRawBytes(value));
  if (auto dense = dyn_cast<DenseIntOrFPElementsAttr>(value); dense && count != 0) {
    if (dense.isSplat() && count > kMaxSplatBytes / elementBytes)
      return emitError(global.getLoc(), "a splat constant of type ")
             << value.getType() << " is too large to store; broadcast a scalar instead";
    constant.repeats = dense.isSplat() ? count : 1;
    if (value.getElementType().isInteger(1))
      constant.bytes = *(constant.owned = std::make_unique<std::string>(copyBytes(dense)));
  }
  int64_t size = constant.size();
  if (size % elementBytes != 0 || size / elementBytes != count)
    return emitError(global.getLoc(), "a constant of type ")
           << value.getType() << " has " << size << " bytes of data, expected " << count
           << " elements of " << elementBytes << "; export the model with its constants";
  return constant;
}

/// On their way into a library, constants are held in at most this many more copies at once.
constexpr uint64_t kConstantCopies = 2;

static LogicalResult checkRoomForConstants(ModuleOp module) {
  uint64_t bytes = 0;
  for (auto global : module.getOps<LLVM::GlobalOp>())
    if (auto value = global->getAttrOfType<ElementsAttr>(kContentsAttrName);
        value && !isa<SplatElementsAttr>(value))
      bytes += value.getNumElements() * getElementBytes(value.getElementType());
  if (llvm::Error error = checkMemory(kConstantCopies * bytes, "linking the constants"))
    return report(module.getLoc(), std::move(error));
  return success();
}

namespace {
/// What one program defines, by the names that it uses.
struct OwnSymbols {
  /// The name in the library, where other programs may have the same.
  std::string qualify(StringRef name) const { return prefix + name.str(); }

  std::string prefix;
  llvm::StringSet<> all, far;
};
} // namespace

static LogicalResult takeConstants(ModuleOp module, OwnSymbols &symbols, ConstantPool &pool) {
  for (auto global : module.getOps<LLVM::GlobalOp>()) {
    auto value = cast_if_present<ElementsAttr>(global->removeDiscardableAttr(kContentsAttrName));
    if (!value)
      continue;
    FailureOr<Constant> constant = getConstant(global, value);
    if (failed(constant))
      return failure();
    symbols.all.insert(global.getSymName());
    if (pool.isWeight(*constant))
      symbols.far.insert(global.getSymName());
    pool.add(symbols.qualify(global.getSymName()), std::move(*constant));
  }
  return success();
}

/// Prepares each job on this thread, until one fails, and finishes it on any. If memory runs out,
/// that is raised on this thread, once the others have stopped.
static bool runJobs(size_t count, function_ref<bool(size_t)> prepare,
                    function_ref<void(size_t)> finish) {
  // LLVM aborts if it cannot start a thread, whose stack and heap reserve this much.
  constexpr uint64_t kThreadBytes = 256 << 20;
  uint64_t most = count > 1 ? getAvailableMemory() / kThreadBytes : 1;
  llvm::DefaultThreadPool threads(
      llvm::hardware_concurrency(std::clamp<uint64_t>(most, 1, getAvailableThreads())));
  std::atomic<bool> isExhausted = false;
  auto attempt = [&](function_ref<void()> work) {
    if (!isExhausted && !runWithinMemory(work))
      isExhausted = true;
  };
  bool isPrepared = true;
  attempt([&] {
    for (size_t i = 0; i < count && !isExhausted && (isPrepared = prepare(i)); ++i) {
      if (most > 1)
        threads.async([&, i] { attempt([&] { finish(i); }); });
      else
        finish(i);
    }
  });
  threads.wait();
  if (isExhausted)
    llvm::report_bad_alloc_error("no room for the code");
  return isPrepared;
}

/// Appends an object file for each part. Only LLVM runs on other threads, each part in a context of
/// its own, so this works whether or not MLIR's context allows threads.
static LogicalResult compileCode(ModuleOp module, const OwnSymbols &symbols,
                                 const Processor &target, const LinkOptions &options,
                                 std::vector<MemoryFile> &objects) {
  struct Job {
    std::unique_ptr<llvm::LLVMContext> context;
    std::unique_ptr<llvm::Module> code;
    std::optional<llvm::Expected<MemoryFile>> object;
  };
  std::vector<OwningOpRef<ModuleOp>> parts = partition(module);
  std::vector<Job> jobs(parts.size());
  bool verifies = llvm::sys::Process::GetEnv("TENON_VERIFY_EACH").has_value();
  std::mutex asking;
  auto isStopped = [&] {
    std::lock_guard lock(asking);
    return options.mayGoOn && !options.mayGoOn();
  };
  auto translate = [&](size_t i) {
    if (isStopped())
      return false;
    Job &job = jobs[i];
    job.context = std::make_unique<llvm::LLVMContext>();
    job.code = translateModuleToLLVMIR(*parts[i], *job.context, "code" + std::to_string(i),
                                       /*disableVerification=*/!verifies);
    if (!job.code)
      return false;
    for (llvm::GlobalVariable &global : job.code->globals())
      if (symbols.far.contains(global.getName()))
        global.setCodeModel(llvm::CodeModel::Large);
    for (llvm::GlobalValue &value : job.code->global_values())
      if (symbols.all.contains(value.getName()))
        value.setName(symbols.qualify(value.getName()));
    return true;
  };
  auto compile = [&](size_t i) {
    if (!isStopped())
      jobs[i].object.emplace(compileToObject(*jobs[i].code, target, options));
    jobs[i].code.reset();
    jobs[i].context.reset();
  };
  if (!runJobs(jobs.size(), translate, compile) || isStopped())
    return failure();
  for (Job &job : jobs) {
    if (!*job.object)
      return report(module.getLoc(), job.object->takeError());
    objects.push_back(std::move(**job.object));
  }
  return success();
}

/// It is the same for a shared and a static library, and wherever the kernels' files lay.
static llvm::Expected<std::string> identify(ArrayRef<MemoryFile> objects,
                                            ArrayRef<NativeKernel::Object> kernels,
                                            const ConstantPool &constants) {
  std::vector<uint64_t> hashes = constants.getWeightHashes();
  for (const MemoryFile &object : objects) {
    auto file = llvm::MemoryBuffer::getFile(object.getFreshPath(), /*IsText=*/false,
                                            /*RequiresNullTerminator=*/false);
    if (!file)
      return llvm::createFileError("an object file in memory", file.getError());
    StringRef bytes = (*file)->getBuffer(), paths = findSection(bytes, kKernelPathsSection);
    size_t start = paths.empty() ? 0 : paths.data() - bytes.data();
    for (StringRef part : {bytes.take_front(start), bytes.drop_front(start + paths.size())})
      hashes.push_back(llvm::xxh3_64bits(part));
    for (; !paths.empty(); paths = paths.substr(PATH_MAX))
      hashes.push_back(llvm::xxh3_64bits(llvm::sys::path::filename(paths.split('\0').first)));
  }
  llvm::DenseSet<const char *> seen;
  for (const NativeKernel::Object &kernel : kernels)
    if (seen.insert(kernel.code.data()).second)
      hashes.push_back(llvm::xxh3_64bits(kernel.code));
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(
      {reinterpret_cast<const uint8_t *>(hashes.data()), hashes.size() * sizeof(uint64_t)});
  return std::string(reinterpret_cast<const char *>(&hash), sizeof hash);
}

/// A loop reads the flag that cancels a call with an atomic load, since another thread sets it.
static bool mayReadCancelFlag(ModuleOp module) {
  auto stopAtAtomic = [](LLVM::LoadOp load) {
    return load.getOrdering() == LLVM::AtomicOrdering::not_atomic ? WalkResult::advance()
                                                                  : WalkResult::interrupt();
  };
  return module.walk(stopAtAtomic).wasInterrupted();
}

struct LibraryBuilder::State {
  State(const Processor &target, ArrayRef<StringRef> runtime, const Output &output)
      : target(target), runtime(runtime), output(output), constants(output.hasSideFile()),
        interface{target.cpu, llvm::sys::path::filename(output.weights).str()},
        machine(createTargetMachine(target, /*optimize=*/false)) {}

  llvm::Error startData() {
    llvm::Expected<MemoryFile> file = MemoryFile::create("");
    if (!file)
      return file.takeError();
    sites.emplace(data.emplace(*machine, objects.emplace_back(std::move(*file))));
    return llvm::Error::success();
  }

  Processor target;
  std::vector<StringRef> runtime;
  Output output;
  ConstantPool constants;
  LibraryInterface interface;
  SideFileSummary weights;
  std::unique_ptr<llvm::TargetMachine> machine;
  /// The first receives `data`.
  std::vector<MemoryFile> objects;
  std::optional<DataObject> data;
  std::optional<SiteWriter> sites;
  SmallVector<DataObject::Symbol> programs;
  bool hasCancellableLoop = false;
};

LibraryBuilder::LibraryBuilder(const Processor &target, ArrayRef<StringRef> runtime)
    : LibraryBuilder(target, runtime, {}) {}
LibraryBuilder::LibraryBuilder(const Processor &target, ArrayRef<StringRef> runtime,
                               const Output &output)
    : state(std::make_unique<State>(target, runtime, output)) {}
LibraryBuilder::~LibraryBuilder() = default;

llvm::Error LibraryBuilder::copyConstants() { return state->constants.copyData(); }

LogicalResult LibraryBuilder::add(ModuleOp module, const LinkOptions &options) {
  MLIRContext *context = module.getContext();
  registerBuiltinDialectTranslation(*context);
  registerLLVMDialectTranslation(*context);

  if (!llvm::hasSingleElement(module.getOps<EntryOp>()))
    return emitError(module.getLoc(), "expected a tenon.entry, and only one");
  if (!state->output.hasSideFile() && failed(checkRoomForConstants(module)))
    return failure();
  if (!state->data)
    if (llvm::Error error = state->startData())
      return report(module.getLoc(), std::move(error));
  OwnSymbols symbols;
  if (size_t number = state->programs.size())
    symbols.prefix = "tenon.program" + std::to_string(number) + ".";
  for (auto function : module.getOps<LLVM::LLVMFuncOp>())
    if (!function.isExternal())
      symbols.all.insert(function.getSymName());

  EntryOp entry = *module.getOps<EntryOp>().begin();
  FailureOr<FunctionInterface> interface = getInterface(entry);
  if (failed(interface))
    return failure();
  if (!options.name.empty())
    interface->name = options.name;
  FailureOr<DataObject::Symbol> program = writeProgram(
      entry, *interface, symbols.qualify(entry.getFunction()), state->sites->size(), *state->data);
  if (failed(program))
    return failure();
  state->programs.push_back(*program);
  state->hasCancellableLoop |= mayReadCancelFlag(module);
  state->interface.functions.push_back(std::move(*interface));

  for (SiteOp site : module.getOps<SiteOp>())
    if (failed(state->sites->add(site, options.source)))
      return failure();
  if (failed(takeConstants(module, symbols, state->constants)))
    return failure();
  return compileCode(module, symbols, state->target, options, state->objects);
}

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> LibraryBuilder::link() {
  if (state->output.hasSideFile())
    state->weights = SideFileSummary::make(state->constants);
  writeImage(state->programs, state->interface, state->target, state->sites->size() != 0,
             state->weights, *state->data);
  if (!state->hasCancellableLoop && state->sites->size() == 0)
    state->data->addNote(kUncancellableSection, TENON_UNCANCELLABLE_NOTE_TYPE);
  std::vector<NativeKernel::Object> kernels = state->sites->finish();
  state->constants.define(*state->data);
  if (llvm::Error error = state->data->finish())
    return error;
  if (llvm::Error error =
          identify(state->objects, kernels, state->constants).moveInto(state->interface.identity))
    return error;
  return linkObjects(state->objects, kernels, state->runtime, state->constants, state->target,
                     state->output.isStatic, state->interface.identity);
}

llvm::Error LibraryBuilder::write(function_ref<bool()> mayGoOn) {
  if (const std::optional<std::string> &kernel = state->sites->getBoundKernel())
    return refuseBoundKernel(*kernel);
  llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>> linked = link();
  if (!linked)
    return linked.takeError();
  if (mayGoOn && !mayGoOn())
    return llvm::createStringError("the compilation was cancelled");
  return state->output.write(**linked, state->interface, [&](raw_ostream &out) {
    state->weights.write(state->constants, out);
    return llvm::Error::success();
  });
}

FailureOr<std::unique_ptr<llvm::MemoryBuffer>> tenon::linkLibrary(ModuleOp module,
                                                                  const Processor &target,
                                                                  ArrayRef<StringRef> runtime,
                                                                  const LinkOptions &options) {
  LibraryBuilder builder(target, runtime);
  if (failed(builder.add(module, options)))
    return failure();
  auto library = builder.link();
  if (!library)
    return report(module.getLoc(), library.takeError());
  return std::move(*library);
}
