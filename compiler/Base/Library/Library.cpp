#include "tenon/Library.h"

#include "Base/Library/Elements.h"
#include "Base/Library/LoadedImage.h"
#include "Base/Library/SideFile.h"
#include "Base/Support/AlignedMemory.h"
#include "Base/Support/Memory.h"
#include "Base/Support/Spares.h"
#include "runtime/pool.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <cstdlib>

using namespace llvm;
using namespace tenon;

namespace {

/// The memory that a call needs, which is kept for the next.
struct CallState {
  ~CallState() { std::free(context.workspace); }

  void bind(ArrayRef<Argument> arguments, const CallOptions &options) {
    context.threads = options.threads;
    context.cancel = options.cancel;
    context.transport = options.transport;
    shapes.resize(arguments.size());
    buffers.resize(arguments.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      shapes[i] = arguments[i].shape.data();
      buffers[i] = arguments[i].data;
    }
  }

  Error growWorkspace(size_t bytes) {
    bytes = alignTo(bytes, getBlockAlignment(bytes));
    std::free(std::exchange(context.workspace, nullptr));
    context.workspace_bytes = 0;
    if (Error error = checkMemory(bytes, "the call's workspace"))
      return error;
    context.workspace = allocateAligned(bytes);
    if (!context.workspace)
      return makeMemoryError(bytes, "the call's workspace");
    context.workspace_bytes = bytes;
    return Error::success();
  }

  Error getError() const { return createStringError(Twine(context.error)); }

  tenon_context context = {.executor = &tenon_pool};
  std::vector<const int64_t *> shapes;
  std::vector<const void *> buffers;
  /// The library that asked for this much workspace, which is freed along with it.
  const Library *sizedFor = nullptr;
};

} // namespace

/// All libraries share these, so that a thousand of them keep the largest workspace and not the
/// sum.
static Spares<CallState, TENON_MAX_THREADS> idleCalls;

static std::unique_ptr<CallState> takeCallState() {
  std::unique_ptr<CallState> call = idleCalls.take();
  return call ? std::move(call) : std::make_unique<CallState>();
}

struct Library::State {
  State(std::shared_ptr<const LoadedImage> loaded, const tenon_function *function,
        std::vector<NativeKernel::Address> kernels)
      : kernels(std::move(kernels)), image(std::move(loaded)), function(function) {}

  /// They outlive the image, which calls them as it is unloaded.
  std::vector<NativeKernel::Address> kernels;
  std::shared_ptr<const LoadedImage> image;
  const tenon_function *function;
};

Library::Library(std::unique_ptr<State> state) : state(std::move(state)) {}

Library::~Library() {
  idleCalls.removeIf([&](const CallState &call) { return call.sizedFor == this; });
}

static tenon_binding getBinding(const NativeKernel &kernel) {
  const auto *address = std::get_if<NativeKernel::Address>(&kernel.source);
  if (!address)
    return {};
  auto cast = [](void *handler) { return reinterpret_cast<XLA_FFI_Handler *>(handler); };
  return {{cast(address->instantiate), cast(address->prepare), cast(address->initialize),
           cast(address->execute)},
          address->data.get()};
}

static Expected<const tenon_function *> findFunction(const tenon_library &library,
                                                     StringRef requested) {
  ArrayRef functions(library.functions, library.function_count);
  SmallVector<std::string> names;
  for (const tenon_function *function : functions) {
    if (requested.empty() ? functions.size() == 1 || function->name == StringRef("main")
                          : function->name == requested)
      return function;
    names.push_back(formatv("'{0}'", function->name));
  }
  return createStringError(formatv(
      "this library holds the function{0} {1}{2}", names.size() == 1 ? "" : "s", join(names, ", "),
      requested.empty() ? "; choose one with --function NAME (function= in Python)"
                        : ", not '" + requested.str() + "'"));
}

/// Gives an image that has its weights. The private copy cannot tell where its file lies.
static Expected<std::shared_ptr<const LoadedImage>>
loadWeights(LoadedImage image, StringRef libraryPath, StringRef given) {
  const tenon_library &library = *image.library;
  if (!library.load_weights && !given.empty())
    return createStringError("this library has its weights embedded, and so cannot use " + given);
  if (!library.load_weights)
    return std::make_shared<const LoadedImage>(std::move(image));
  SmallString<128> path = given.empty() ? sys::path::parent_path(libraryPath) : given;
  if (given.empty())
    sys::path::append(path, library.weights_file);
  return loadSideFile(std::move(image), std::string(path));
}

static std::string getHome(StringRef libraryPath) {
  SmallString<128> path = libraryPath;
  if (path.empty() || sys::fs::make_absolute(path))
    return "";
  return (sys::path::parent_path(path) + "/").str();
}

Expected<std::shared_ptr<Library>> Library::open(MemoryBufferRef file, const LoadOptions &options,
                                                 ArrayRef<NativeKernel> kernels) {
  SmallVector<tenon_binding> bindings = map_to_vector(kernels, getBinding);
  Expected<LoadedImage> image =
      LoadedImage::load(file.getBuffer(), getHome(file.getBufferIdentifier()), bindings);
  if (!image)
    return image.takeError();
  auto whole = loadWeights(std::move(*image), file.getBufferIdentifier(), options.weights);
  if (!whole)
    return whole.takeError();
  Expected<const tenon_function *> function = findFunction(*(*whole)->library, options.function);
  if (!function)
    return function.takeError();
  std::vector<NativeKernel::Address> used;
  for (auto [kernel, binding] : zip(kernels, bindings))
    if (binding.is_used)
      used.push_back(std::get<NativeKernel::Address>(kernel.source));
  return std::shared_ptr<Library>(
      new Library(std::make_unique<State>(std::move(*whole), *function, std::move(used))));
}

Expected<std::shared_ptr<Library>> Library::load(StringRef bytes, const LoadOptions &options) {
  return open({bytes, ""}, options, {});
}

Expected<std::shared_ptr<Library>> Library::loadFile(MemoryBufferRef file,
                                                     const LoadOptions &options) {
  return open(file, options, {});
}

Expected<std::shared_ptr<Library>> Library::loadFile(StringRef path, const LoadOptions &options) {
  auto file = MemoryBuffer::getFile(path, /*IsText=*/false, /*RequiresNullTerminator=*/false,
                                    /*IsVolatile=*/true);
  if (!file)
    return createFileError(path, file.getError());
  Expected<std::shared_ptr<Library>> library = open(**file, options, {});
  if (!library)
    return createFileError(path, library.takeError());
  return library;
}

StringRef Library::bytes() const {
  return {state->image->file.const_data(), state->image->file.size()};
}

const tenon_library &Library::description() const { return *state->image->library; }
StringRef Library::functionName() const { return state->function->name; }
StringRef Library::cpu() const { return state->image->library->cpu; }
ArrayRef<NativeKernel::Address> Library::boundKernels() const { return state->kernels; }
int64_t Library::kernelCount() const { return state->function->kernel_count; }
int64_t Library::deviceCount() const { return state->function->device_count; }

ArrayRef<tenon_type> Library::arguments() const {
  return ArrayRef(state->function->arguments, state->function->argument_count);
}

ArrayRef<const char *> Library::argumentNames() const {
  return ArrayRef(state->function->argument_names, state->function->argument_count);
}

ArrayRef<tenon_type> Library::results() const {
  return ArrayRef(state->function->results, state->function->result_count);
}

ArrayRef<int32_t> Library::donors() const {
  return ArrayRef(state->function->donors, state->function->result_count);
}

static bool fits(const Argument &argument, const tenon_type &type) {
  return argument.element == type.element &&
         llvm::equal(argument.shape, getShape(type), [](int64_t found, int64_t expected) {
           return found == expected || expected == TENON_DYNAMIC;
         });
}

Error tenon::checkArguments(ArrayRef<Argument> arguments, ArrayRef<tenon_type> types) {
  if (arguments.size() != types.size())
    return createStringError(formatv("expected {0} argument{1}, found {2}", types.size(),
                                     types.size() == 1 ? "" : "s", arguments.size())
                                 .str());
  for (size_t i = 0; i < types.size(); ++i)
    if (!fits(arguments[i], types[i]))
      return createStringError(formatv("argument {0} is a {1}, expected a {2}", i,
                                       formatType(arguments[i].element, arguments[i].shape),
                                       formatType(types[i].element, getShape(types[i])))
                                   .str());
  return Error::success();
}

static Error checkAlignment(ArrayRef<Argument> arguments) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    size_t alignment = getElementAlignment(arguments[i].element);
    if (reinterpret_cast<uintptr_t>(arguments[i].data) & (alignment - 1) &&
        !is_contained(arguments[i].shape, 0))
      return createStringError(
          formatv("argument {0} must be aligned to {1} bytes; pass a copy", i, alignment).str());
  }
  return Error::success();
}

Expected<CallSizes> Library::prepare(ArrayRef<Argument> arguments,
                                     const CallOptions &options) const {
  if (Error error = checkArguments(arguments, this->arguments()))
    return error;
  CallSizes sizes;
  sizes.resultShapes.reserve(results().size());
  SmallVector<int64_t *> resultShapes;
  for (const tenon_type &type : results())
    resultShapes.push_back(sizes.resultShapes.emplace_back(type.rank).data());

  std::unique_ptr<CallState> call = takeCallState();
  scope_exit putBack([&] { idleCalls.put(std::move(call)); });
  call->bind(arguments, options);
  if (state->function->prepare(state->function, &call->context, call->shapes.data(),
                               resultShapes.data(), &sizes.workspaceBytes))
    return call->getError();
  return sizes;
}

Error Library::call(ArrayRef<Argument> arguments, ArrayRef<void *> results,
                    const CallOptions &options) const {
  const tenon_function *function = state->function;
  if (Error error = checkArguments(arguments, this->arguments()))
    return error;
  if (Error error = checkAlignment(arguments))
    return error;
  if (results.size() != function->result_count)
    return createStringError(
        formatv("expected {0} result buffers, found {1}", function->result_count, results.size())
            .str());

  std::unique_ptr<CallState> call = takeCallState();
  scope_exit putBack([&] { idleCalls.put(std::move(call)); });
  call->bind(arguments, options);
  auto run = [&] {
    return function->call(function, &call->context, call->shapes.data(), call->buffers.data(),
                          results.data());
  };
  tenon_status status = run();
  if (status == TENON_BAD_CONTEXT) {
    size_t bytes = 0;
    if (function->prepare(function, &call->context, call->shapes.data(), nullptr, &bytes))
      return call->getError();
    if (Error error = call->growWorkspace(bytes))
      return error;
    call->sizedFor = this;
    status = run();
  }
  return status == TENON_OK ? Error::success() : call->getError();
}

int32_t tenon::getAvailableThreads() { return tenon_available_threads(); }
