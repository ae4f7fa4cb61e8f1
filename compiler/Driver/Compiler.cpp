#include "tenon/Compiler.h"

#include "Base/Support/Progress.h"
#include "Codegen/Link/Output.h"
#include "Driver/Cache/Arrays.h"
#include "Driver/Cache/Cache.h"
#include "Driver/Cache/Unplaced.h"
#include "Driver/ProgramContext.h"

using namespace tenon;
using llvm::Error;
using llvm::Expected;
using llvm::StringRef;

struct Module::State : ProgramContext {
  using ProgramContext::ProgramContext;

  /// None if the program stays out of the cache, or that was off when the source was read.
  std::optional<Digest> sourceDigest;
  /// The same without the program's locations, if it is worth looking for under that too.
  std::optional<Digest> unplacedDigest;

  static Expected<Module> parse(llvm::MemoryBufferRef source, const CallingConvention &convention,
                                const std::optional<Digest> &digest) {
    auto state = std::make_unique<State>(source.getBufferIdentifier());
    if (Error error = state->read(source, convention))
      return error;
    if (digest)
      if (Error error = state->run([&] {
            if (holdsArrays(*state->module))
              return mlir::success();
            state->sourceDigest = digest;
            if (isWorthUnplacing(source.getBuffer()))
              state->unplacedDigest = digestUnplaced(*state->module, state->name, convention);
            return mlir::success();
          }))
        return error;
    return Module(std::move(state));
  }

  Expected<std::shared_ptr<Library>> compile(CompileOptions options, const Cache &cache,
                                             bool keepProgram) {
    std::optional<Cache::Program> program, unplaced;
    if (cache.isOn() && sourceDigest)
      if (std::optional<Signature> signature = expectedToOptional(readSignature(options)))
        program = {*sourceDigest, signature->isPolymorphic()};
    if (program && unplacedDigest)
      unplaced = {*unplacedDigest, program->isPolymorphic};
    for (const std::optional<Cache::Program> &key : {program, unplaced})
      if (auto library = key ? cache.find(*key, options.report) : nullptr)
        return library;

    // A later caller may want the report even if this one does not.
    DispatchReport report;
    if (program && !options.report)
      options.report = &report;
    Expected<std::shared_ptr<Library>> library = compileAfresh(options, keepProgram);
    if (library && program)
      cache.store(*program, **library, *options.report);
    if (library && unplaced && !quotesPlaces(**library, *options.report, name))
      cache.store(*unplaced, **library, *options.report);
    if (options.report && cache.getWarning())
      options.report->warnings.push_back(*cache.getWarning());
    return library;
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
  return State::parse(source, convention, digestSource(source, convention));
}

Expected<std::string> Module::print(bool withLocations) const {
  std::string text;
  if (Error error = state->run([&] {
        llvm::raw_string_ostream stream(text);
        state->module->print(
            stream, mlir::OpPrintingFlags().assumeVerified().enableDebugInfo(withLocations));
        return mlir::success();
      }))
    return error;
  return text;
}

Expected<Signature> Module::signature(const CompileOptions &options) const {
  return state->readSignature(options);
}

Error Module::check(const CompileOptions &options) const { return state->check(options); }

Expected<std::shared_ptr<Library>> Module::compile(const CompileOptions &options) const & {
  return state->compile(options, Cache(options), /*keepProgram=*/true);
}

Expected<std::shared_ptr<Library>> Module::compile(const CompileOptions &options) && {
  return state->compile(options, Cache(options), /*keepProgram=*/false);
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
Module::compileIfStatic(llvm::MemoryBufferRef source, const CompileOptions &options,
                        const CallingConvention &convention) {
  if (Library::isLibrary(source.getBuffer()))
    return load(source, options);
  ProgressScope progress(options.onProgress, "import");
  Cache cache(options);
  std::optional<Digest> digest;
  if (cache.isOn()) {
    digest = digestSource(source, convention);
    if (auto library = cache.find({*digest, /*isPolymorphic=*/false}, options.report))
      return library;
  }
  Expected<Module> module = State::parse(source, convention, digest);
  if (!module)
    return module.takeError();
  // Compiling reports what is wrong with a signature.
  std::optional<Signature> signature = expectedToOptional(module->signature(options));
  if (signature && signature->isPolymorphic())
    return std::move(*module);
  return module->state->compile(options, cache, /*keepProgram=*/false);
}

Expected<std::shared_ptr<Library>> tenon::compile(llvm::MemoryBufferRef source,
                                                  const CompileOptions &options,
                                                  const CallingConvention &convention) {
  auto outcome = Module::compileIfStatic(source, options, convention);
  if (!outcome)
    return outcome.takeError();
  if (auto *module = std::get_if<Module>(&*outcome))
    return std::move(*module).compile(options);
  return std::get<std::shared_ptr<Library>>(*outcome);
}

Error tenon::save(const Library &library, StringRef path) {
  Expected<Output> output = Output::plan(path, /*hasSideFile=*/false);
  return output ? output->write(library) : output.takeError();
}
