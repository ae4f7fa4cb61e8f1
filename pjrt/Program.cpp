#include "pjrt/Program.h"

using namespace tenon;
using namespace tenon::pjrt;

llvm::Expected<Code> Code::prepare(std::unique_ptr<HostedLibrary> hosted) {
  std::vector<Argument> arguments;
  for (const tenon_type &type : hosted->library->arguments())
    arguments.push_back({type.element, getShape(type)});
  llvm::Expected<CallSizes> sizes = hosted->library->prepare(arguments, {hosted->threads});
  if (!sizes)
    return sizes.takeError();
  return Code{std::move(hosted), sizes->workspaceBytes};
}

/// PJRT's floats have 32 bits, which would round most counts.
static PJRT_NamedValue makeCount(llvm::StringRef name, double count) {
  PJRT_NamedValue value = makeNamedValue(name, PJRT_NamedValue_kInt64);
  value.int64_value = count < 0x1p63 ? int64_t(count) : INT64_MAX;
  return value;
}

llvm::Expected<llvm::ArrayRef<PJRT_NamedValue>> Program::getAnalysis() const {
  if (std::lock_guard lock(mutex); !properties.empty())
    return properties;
  Analysis analysis;
  if (llvm::Error error = code.hosted->useOptions([&](const CompileOptions &options) {
        return analyzeProgram({source, getSourceName()}, options).moveInto(analysis);
      }))
    return error;
  std::lock_guard lock(mutex);
  if (properties.empty()) {
    text = std::move(analysis.text);
    properties = {makeCount("flops", analysis.flops),
                  makeCount("transcendentals", analysis.transcendentals),
                  makeCount("bytes accessed", analysis.bytes),
                  makeNamedValue("program", PJRT_NamedValue_kString, text.size())};
    properties.back().string_value = text.data();
  }
  return properties;
}

bool Program::hasProbedCode() const {
  std::lock_guard lock(mutex);
  return bool(probedCode);
}

const ProbedCode &Program::getProbedCode() const {
  if (hasProbedCode())
    return *probedCode;
  auto made = std::make_unique<ProbedCode>();
  llvm::Error error = code.hosted->useOptions([&](const CompileOptions &options) {
    return ProbedLibrary::compile({source, getSourceName()}, options).moveInto(made->probes);
  });
  std::unique_ptr<HostedLibrary> hosted;
  if (!error)
    error = code.hosted->adopt(made->probes->library).moveInto(hosted);
  if (!error)
    error = Code::prepare(std::move(hosted)).moveInto(made->code);
  if (error)
    *made = {.refusal = toString(std::move(error))};
  std::lock_guard lock(mutex);
  if (!probedCode)
    probedCode = std::move(made);
  return *probedCode;
}
