#include "Driver/Profile/Profiler.h"

#include "Driver/ProgramContext.h"

using namespace tenon;
using llvm::Error;
using llvm::Expected;

Expected<std::shared_ptr<Library>>
Profiler::compile(llvm::MemoryBufferRef source, CompileOptions options, GetArguments getArguments) {
  if (Library::isLibrary(source.getBuffer()))
    return llvm::createStringError(source.getBufferIdentifier() +
                                   ": this is a compiled library, which has no probes; profile the "
                                   "model that it was compiled from");
  ProgramContext program(source.getBufferIdentifier());
  probes.source = program.name;
  if (Error error = program.read(source, {}))
    return error;
  Expected<Signature> signature = program.readSignature(options);
  if (!signature)
    return signature.takeError();
  if (signature->isPolymorphic())
    if (Error error = getArguments(signature->arguments).moveInto(options.arguments))
      return error;
  return program.compileAfresh(options, /*keepProgram=*/false, &probes);
}
