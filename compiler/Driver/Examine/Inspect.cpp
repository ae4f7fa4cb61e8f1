#include "Base/Support/Progress.h"
#include "Core/Ops/Reason.h"
#include "Driver/Examine/Variants.h"
#include "Driver/ProgramContext.h"
#include "tenon/Inspection.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tenon;

static std::string formatTypes(ArrayRef<tenon_type> types) {
  auto format = [](const tenon_type &type) { return formatType(type.element, getShape(type)); };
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

static Inspection::Compiled describe(const Library &library, const CallOptions &call) {
  Inspection::Compiled compiled{library.cpu().str(), library.deviceCount(), library.kernelCount()};
  if (Error error = measureWorkspace(library, call).moveInto(compiled.workspaceBytes))
    compiled.workspaceNote = toString(std::move(error));
  return compiled;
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

static Expected<std::shared_ptr<Library>> compileWithLog(MemoryBufferRef source,
                                                         const CompileOptions &options,
                                                         const CallingConvention &convention,
                                                         KernelLog &log) {
  ProgressScope progress(options.onProgress, "import");
  Expected<CompileRequest> request = makeRequest(options, source.getBufferIdentifier());
  if (!request)
    return request.takeError();
  request->log = &log;
  ProgramContext program(source.getBufferIdentifier());
  if (Error error = program.read(source, convention, *request->target))
    return error;
  return program.compileAfresh(*request, /*keepProgram=*/false);
}

Inspection tenon::inspectProgram(MemoryBufferRef source, const CompileOptions &options,
                                 const CallOptions &call, const CallingConvention &convention) {
  DispatchReport own;
  CompileOptions reporting = options;
  reporting.report = options.report ? options.report : &own;
  KernelLog log{source.getBufferIdentifier().str()};
  bool isLibrary = Library::isLibrary(source.getBuffer());
  Expected<std::shared_ptr<Library>> compiled =
      isLibrary ? compile(source, reporting) : compileWithLog(source, reporting, convention, log);

  Inspection inspection{.bound = reporting.report->bound, .rules = reporting.report->rules};
  if (!reporting.report->ops.empty() || (compiled && !isLibrary))
    inspection.namedOps = reporting.report->ops;
  if (!compiled) {
    inspection.error = toString(compiled.takeError());
    reporting.rules.clear();
    if (auto program = expectedToOptional(Variants::read(source, reporting, convention)))
      inspection.function = program->getSignature();
    return inspection;
  }
  const Library &library = **compiled;
  inspection.function = formatv("{0}({1}) -> ({2})", library.functionName(),
                                formatTypes(library.arguments()), formatTypes(library.results()));
  inspection.compiled = describe(library, call);
  inspection.kernels = rankKernels(std::move(log));
  return inspection;
}
