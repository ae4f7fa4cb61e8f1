#include "Base/Support/Progress.h"
#include "Codegen/Link/Descriptor.h"
#include "Core/Mesh/Grid.h"
#include "Core/Ops/Reason.h"
#include "Driver/Examine/Variants.h"
#include "Driver/ProgramContext.h"
#include "Targets/Target.h"
#include "tenon/Inspection.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tenon;

static std::string formatTypes(ArrayRef<tenon_type> types) {
  auto format = [](const tenon_type &type) { return formatType(type.element, getShape(type)); };
  return join(map_range(types, format), ", ");
}

static std::string formatTypes(ArrayRef<FunctionInterface::Tensor> types) {
  auto format = [](const auto &type) { return formatType(type.element, type.extents); };
  return join(map_range(types, format), ", ");
}

static Expected<uint64_t> measureWorkspace(const Library &library, const CallOptions &call) {
  std::vector<Argument> arguments;
  for (const tenon_type &type : library.arguments()) {
    if (is_contained(getShape(type), TENON_DYNAMIC))
      return createStringError("depends on the shapes of the arguments");
    arguments.push_back({type.element, getShape(type)});
  }
  Expected<CallSizes> sizes = library.prepare(arguments, call);
  if (!sizes)
    return sizes.takeError();
  return sizes->workspaceBytes;
}

static void addWorkspace(const Library &library, const CallOptions &call,
                         Inspection::Compiled &compiled) {
  if (Error error = measureWorkspace(library, call).moveInto(compiled.workspaceBytes))
    compiled.workspaceNote = toString(std::move(error));
}

static std::vector<KernelReport> rankKernels(KernelLog log) {
  std::vector<KernelReport> kernels;
  // One that has no name was dead by the time of emission.
  for (auto &[_, kernel] : log.kernels)
    if (!kernel.name.empty())
      kernels.push_back(std::move(kernel));
  auto weigh = [](const KernelReport &kernel) {
    return std::pair(kernel.isSlow(),
                     kernel.sites * (kernel.operations.value_or(0) + kernel.bytes.value_or(0)));
  };
  llvm::sort(kernels, [&](const KernelReport &a, const KernelReport &b) {
    return weigh(a) != weigh(b) ? weigh(a) > weigh(b)
                                : StringRef(a.name).compare_numeric(b.name) < 0;
  });
  return kernels;
}

static Error inspectLibrary(MemoryBufferRef file, const CompileOptions &options,
                            const CallOptions &call, Inspection &inspection) {
  Expected<std::shared_ptr<Library>> loaded = compile(file, options);
  if (!loaded)
    return loaded.takeError();
  const Library &library = **loaded;
  inspection.function = formatv("{0}({1}) -> ({2})", library.functionName(),
                                formatTypes(library.arguments()), formatTypes(library.results()));
  inspection.compiled = {library.cpu().str(), library.deviceCount(), library.kernelCount()};
  addWorkspace(library, call, *inspection.compiled);
  return Error::success();
}

static Error inspectSource(MemoryBufferRef source, const CompileOptions &options,
                           const CallOptions &call, const CallingConvention &convention,
                           Inspection &inspection) {
  ProgressScope progress(options.onProgress, "import");
  Expected<CompileRequest> request = makeRequest(options, source.getBufferIdentifier());
  if (!request)
    return request.takeError();
  KernelLog log{source.getBufferIdentifier().str()};
  request->log = &log;
  ProgramContext program(source.getBufferIdentifier());
  if (Error error = program.read(source, convention, *request->target))
    return error;

  Inspection::Compiled compiled{request->target->getHost().cpu};
  auto readEntry = [&](mlir::ModuleOp module) {
    for (EntryOp entry : module.getOps<EntryOp>()) {
      mlir::FailureOr<FunctionInterface> function = getInterface(entry);
      if (mlir::failed(function))
        return mlir::failure();
      inspection.function =
          formatv("{0}({1}) -> ({2})", function->name, formatTypes(function->arguments),
                  formatTypes(function->results));
      compiled.devices = Grid(entry).size();
      compiled.kernelCount = entry.getKernelCount();
    }
    return mlir::success();
  };
  Expected<LinkedProgram> linked = program.link(*request, /*keepProgram=*/false, readEntry);
  if (!linked)
    return linked.takeError();
  // Only the library's own code lays out the workspace.
  if (Expected<std::shared_ptr<Library>> library = ProgramContext::load(*linked))
    addWorkspace(**library, call, compiled);
  else if (options.cpu.empty() && options.target.empty())
    return library.takeError();
  else
    compiled.workspaceNote = "unknown, since " + toString(library.takeError());
  inspection.compiled = std::move(compiled);
  inspection.kernels = rankKernels(std::move(log));
  return Error::success();
}

Inspection tenon::inspectProgram(MemoryBufferRef source, const CompileOptions &options,
                                 const CallOptions &call, const CallingConvention &convention) {
  DispatchReport own;
  CompileOptions reporting = options;
  reporting.report = options.report ? options.report : &own;
  bool isLibrary = Library::isLibrary(source.getBuffer());
  Inspection inspection;
  Error error = isLibrary ? inspectLibrary(source, reporting, call, inspection)
                          : inspectSource(source, reporting, call, convention, inspection);
  inspection.bound = reporting.report->bound;
  inspection.rules = reporting.report->rules;
  if (!reporting.report->ops.empty() || (!error && !isLibrary))
    inspection.namedOps = reporting.report->ops;
  if (error) {
    inspection.error = toString(std::move(error));
    reporting.rules.clear();
    if (auto program = expectedToOptional(Variants::read(source, reporting, convention)))
      inspection.function = program->getSignature();
  }
  return inspection;
}
