#include "tenon/Compiler.h"

#include "Base/Support/Progress.h"
#include "Codegen/Link/Output.h"
#include "Driver/Cache/Arrays.h"
#include "Driver/Cache/Cache.h"
#include "Driver/Cache/Unplaced.h"
#include "Driver/ProgramContext.h"
#include "Targets.h"

using namespace tenon;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

struct Module::State : ProgramContext {
  using ProgramContext::ProgramContext;

  /// None if the program stays out of the cache, or that was off when the source was read.
  std::optional<Digest> sourceDigest;
  /// Whether to look for it under a key without its locations too.
  bool mayUnplace = false;
  CallingConvention convention;

  static Expected<Module> parse(llvm::MemoryBufferRef source, const CallingConvention &convention,
                                const Target &target, const std::optional<Digest> &digest) {
    auto state = std::make_unique<State>(source.getBufferIdentifier());
    if (Error error = state->read(source, convention, target))
      return error;
    if (digest)
      if (Error error = state->run([&] {
            if (!holdsArrays(*state->module))
              state->sourceDigest = digest;
            return mlir::success();
          }))
        return error;
    state->mayUnplace = isWorthUnplacing(source.getBuffer());
    state->convention = convention;
    return Module(std::move(state));
  }

  Expected<std::shared_ptr<Library>> compile(CompileRequest request, const Cache &cache,
                                             bool keepProgram) {
    DispatchReport *&report = request.options.report;
    std::optional<Cache::Program> program, unplaced;
    if (cache.isOn() && sourceDigest)
      if (std::optional<Signature> signature = expectedToOptional(readSignature(request.options)))
        program = {*sourceDigest, signature->isPolymorphic()};
    if (auto library = program ? cache.find(*program, report) : nullptr)
      return library;
    if (program && mayUnplace)
      if (Error error = run([&] {
            unplaced = {digestUnplaced(*module, name, convention), program->isPolymorphic};
            return mlir::success();
          }))
        return error;
    if (auto library = unplaced ? cache.find(*unplaced, report) : nullptr)
      return library;

    // A later caller may want the report even if this one does not.
    DispatchReport own;
    if (program && !report)
      report = &own;
    Expected<std::shared_ptr<Library>> library = compileAfresh(request, keepProgram);
    if (library && program)
      cache.store(*program, **library, *report);
    if (library && unplaced && !quotesPlaces(**library, *report, name))
      cache.store(*unplaced, **library, *report);
    if (report && cache.getWarning())
      report->warnings.push_back({Warning::Kind::UnusableCache, *cache.getWarning()});
    return library;
  }

  Expected<std::shared_ptr<Library>> compile(const CompileOptions &options, bool keepProgram) {
    Expected<CompileRequest> request = makeRequest(options, name);
    if (!request)
      return request.takeError();
    return compile(*request, Cache(*request), keepProgram);
  }
};

Module::Module(std::unique_ptr<State> state) : state(std::move(state)) {}
Module::Module(Module &&) noexcept = default;
Module &Module::operator=(Module &&) noexcept = default;
Module::~Module() = default;

Expected<Module> Module::parse(llvm::MemoryBufferRef source, const CallingConvention &convention) {
  if (Library::isLibrary(source.getBuffer()))
    return llvm::createStringError(source.getBufferIdentifier() +
                                   ": this is a compiled library, which holds no StableHLO");
  return State::parse(source, convention, *createDefaultTarget(), digestSource(source, convention));
}

void Module::rename(StringRef name) {
  state->name = name;
  if (std::optional<Digest> &digest = state->sourceDigest)
    digest = digestRenamed(*digest, name);
}

Expected<std::string> Module::print(bool withLocations) const {
  std::string text;
  if (Error error = state->run([&] {
        llvm::raw_string_ostream stream(text);
        (state->untranslated ? state->untranslated : state->module)
            ->print(stream,
                    mlir::OpPrintingFlags().assumeVerified().enableDebugInfo(withLocations));
        return mlir::success();
      }))
    return error;
  return text;
}

Expected<Signature> Module::signature(const CompileOptions &options,
                                      std::optional<size_t> devices) const {
  return state->readSignature(options, devices);
}

Error Module::check(const CompileOptions &options) const {
  Expected<CompileRequest> request = makeRequest(options, state->name);
  return request ? state->check(*request) : request.takeError();
}

Expected<std::shared_ptr<Library>> Module::compile(const CompileOptions &options) const & {
  return state->compile(options, /*keepProgram=*/true);
}

Expected<std::shared_ptr<Library>> Module::compile(const CompileOptions &options) && {
  return state->compile(options, /*keepProgram=*/false);
}

static Expected<std::shared_ptr<Library>> load(llvm::MemoryBufferRef source,
                                               const CompileOptions &options) {
  auto refuse = [&](const llvm::Twine &why) {
    return llvm::createStringError(source.getBufferIdentifier() + ": " + why);
  };
  if (!Library::isLibraryName(source.getBufferIdentifier()))
    return refuse("expected a model, found native code; if you trust it as a library, give it a "
                  "name that ends in .so");
  if (!options.optimize || options.inexactConvolutions || !options.cpu.empty() ||
      !options.target.empty() || !options.dumpFolder.empty() || !options.rules.empty() ||
      !options.plugins.empty() || !options.kernels.empty() || options.platformIndex ||
      !options.weightFiles.empty() || !options.weights.empty())
    return refuse("this library is compiled already; give options for compiling with its source");
  Expected<std::shared_ptr<Library>> library = Library::loadFile(source, {options.function});
  if (!library)
    return refuse(toString(library.takeError()));
  if (options.arguments)
    if (Error error = (*library)->prepare(*options.arguments).takeError())
      return refuse(toString(std::move(error)));
  return library;
}

Expected<std::variant<std::shared_ptr<Library>, Module>>
Module::compileSource(llvm::MemoryBufferRef source, const CompileOptions &options,
                      const CallingConvention &convention, bool onlyIfStatic) {
  if (Library::isLibrary(source.getBuffer()))
    return load(source, options);
  ProgressScope progress(options.onProgress, "import");
  Expected<CompileRequest> request = makeRequest(options, source.getBufferIdentifier());
  if (!request)
    return request.takeError();
  Cache cache(*request);
  std::optional<Digest> digest;
  if (cache.isOn()) {
    digest = digestSource(source, convention);
    if (auto library = cache.find({*digest, /*isPolymorphic=*/false}, options.report))
      return library;
  }
  Expected<Module> module = State::parse(source, convention, *request->target, digest);
  if (!module)
    return module.takeError();
  // Compiling reports what is wrong with a signature.
  if (onlyIfStatic)
    if (auto signature = expectedToOptional(module->signature(options));
        signature && signature->isPolymorphic())
      return std::move(*module);
  return module->state->compile(*request, cache, /*keepProgram=*/false);
}

Expected<std::variant<std::shared_ptr<Library>, Module>>
Module::compileIfStatic(llvm::MemoryBufferRef source, const CompileOptions &options,
                        const CallingConvention &convention) {
  return compileSource(source, options, convention, /*onlyIfStatic=*/true);
}

Expected<std::shared_ptr<Library>> tenon::compile(llvm::MemoryBufferRef source,
                                                  const CompileOptions &options,
                                                  const CallingConvention &convention) {
  auto outcome = Module::compileSource(source, options, convention, /*onlyIfStatic=*/false);
  if (!outcome)
    return outcome.takeError();
  return std::get<std::shared_ptr<Library>>(*outcome);
}

std::string tenon::getDefaultPlatform() { return createDefaultTarget()->getPlatform().str(); }

Error tenon::save(const Library &library, StringRef path) {
  Expected<Output> output = Output::plan(path, /*hasSideFile=*/false);
  return output ? output->write(library) : output.takeError();
}
