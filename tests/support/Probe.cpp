// What the support page asks of the compiler. Prints one JSON object: the ops of the dialects, the
// keys of the shipped registry, and a verdict on each program in the JSON array on standard input.
#include "Core/Ops/FirstError.h"
#include "Driver/Registration.h"
#include "plugins/Shipped.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace mlir;
namespace json = llvm::json;

static json::Array listOps(MLIRContext &context) {
  json::Array names;
  for (Dialect *dialect : {context.getOrLoadDialect("stablehlo"), context.getOrLoadDialect("chlo")})
    for (RegisteredOperationName name : context.getRegisteredOperations())
      if (&name.getDialect() == dialect)
        names.push_back(name.getStringRef());
  return names;
}

/// Nothing is refused after the simplify phase.
static json::Object judge(StringRef program, PassManager &untilCore) {
  tenon::FirstError error(*untilCore.getContext(), "program");
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(program, untilCore.getContext());
  if (module && succeeded(untilCore.run(*module)))
    return json::Object{{"verdict", "accepted"}, {"message", ""}};
  return json::Object{{"verdict", module ? "refused" : "invalid"},
                      {"message", toString(error.take())}};
}

int main() {
  llvm::ExitOnError check("tenon-probe: ");
  DialectRegistry dialects;
  tenon::registerDialects(dialects);
  tenon::registerPasses();
  MLIRContext context(dialects, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);
  PassManager untilCore(&context, ModuleOp::getOperationName());
  untilCore.enableVerifier(false);
  tenon::TargetRegistry shipped;
  if (failed(parsePassPipeline("tenon-specialize,tenon-dispatch,tenon-simplify", untilCore)) ||
      failed(tenon::registerPortableHandlers(shipped)) ||
      failed(tenon::registerCpuHandlers(shipped)))
    return 1;

  json::Array calls, composites, verdicts;
  for (const tenon::TargetRegistry::Key &key : shipped.getKeys())
    (key.version ? composites : calls).push_back(key.name);
  auto input = check(llvm::errorOrToExpected(llvm::MemoryBuffer::getSTDIN()));
  for (const std::string &program :
       check(json::parse<std::vector<std::string>>(input->getBuffer())))
    verdicts.push_back(judge(program, untilCore));
  llvm::outs() << json::Object{{"ops", listOps(context)},
                               {"custom_calls", std::move(calls)},
                               {"composites", std::move(composites)},
                               {"verdicts", std::move(verdicts)}};
}
