#include "Backend.h"

#include "Codegen/Host/Passes.h"
#include "Codegen/Link/Link.h"
#include "Dialect/Tenon/Tenon.h"
#include "Driver/Registration.h"
#include "Pipeline.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace tenon;

static LogicalResult runPasses(ModuleOp module, function_ref<void(OpPassManager &)> add) {
  PassManager passes(module.getContext());
  add(passes);
  return passes.run(module);
}

static FailureOr<std::unique_ptr<llvm::MemoryBuffer>>
compile(MLIRContext &context, StringRef program, StringRef kernelCode, const Target &target) {
  auto module = parseSourceString<ModuleOp>(program, &context);
  if (!module || failed(runPasses(*module, addPlanPasses)))
    return failure();
  for (KernelOp kernel : llvm::make_early_inc_range(module->getOps<KernelOp>()))
    kernel.erase();
  if (failed(parseSourceString(kernelCode, module->getBody(), {&context, /*verify=*/false})) ||
      failed(runPasses(*module, [&](OpPassManager &pm) { addHostPasses(pm, target); })) ||
      failed(runPasses(*module, [](OpPassManager &pm) { pm.addPass(createLowerToLLVMPass()); })))
    return failure();
  return linkLibrary(*module, target.getHost(), target.getLinkObjects());
}

llvm::Expected<std::string> test::compileFused(StringRef program, StringRef kernelCode,
                                               StringRef cpu) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry);
  std::string messages;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &error) { messages += error.str(); });
  auto bytes = compile(context, program, kernelCode, *unwrap(resolveTarget(cpu, "")));
  if (failed(bytes))
    return llvm::createStringError(llvm::Twine(messages));
  return (*bytes)->getBuffer().str();
}

std::shared_ptr<Library> test::loadFused(StringRef program, StringRef kernelCode) {
  return unwrap(Library::load(unwrap(compileFused(program, kernelCode))));
}

std::string test::compileSum(StringRef name, StringRef cpu) {
  std::string program = R"(
    !t = tensor<?xi64, affine_map<()[s0] -> (s0)>>
    tenon.kernel @add loop { ^bb0(%a: !t, %b: !t): tenon.yield %a : !t }
    tenon.kernel @halve loop { ^bb0(%a: !t): tenon.yield %a : !t }
    func.func @")";
  llvm::raw_string_ostream out(program);
  llvm::printEscapedString(name, out);
  out << R"("(%a: !t, %b: !t) -> !t {
      %n = tenon.extent affine_map<()[s0] -> (s0)>
      %unlucky = arith.constant 13 : i64
      %ok = arith.cmpi ne, %n, %unlucky : i64
      tenon.check %ok, "length {1} is {0} %s {2}" (%unlucky, %n)
      %twice = tenon.launch @add(%a, %b) : (!t, !t) -> !t
      %sum = tenon.launch @halve(%twice) : (!t) -> !t
      return %sum : !t
    })";
  return unwrap(compileFused(program, R"(
    func.func private @add(%a: !llvm.ptr {llvm.noalias}, %b: !llvm.ptr {llvm.noalias},
                           %out: !llvm.ptr {llvm.noalias}) {
      %n = tenon.extent affine_map<()[s0] -> (s0)>
      %copy = tenon.scratch affine_map<()[s0] -> (s0 * 8)>
      tenon.parallel %n {
      ^bb0(%i: i64):
        %from = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
        %to = llvm.getelementptr %copy[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
        %x = llvm.load %from : !llvm.ptr -> i64
        llvm.store %x, %to : i64, !llvm.ptr
        tenon.yield
      }
      tenon.parallel %n {
      ^bb0(%i: i64):
        %own = tenon.scratch affine_map<() -> (8)>
        %pa = llvm.getelementptr %copy[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
        %pb = llvm.getelementptr %b[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
        %to = llvm.getelementptr %out[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
        %x = llvm.load %pa : !llvm.ptr -> i64
        %y = llvm.load %pb : !llvm.ptr -> i64
        %sum = arith.addi %x, %y : i64
        llvm.store volatile %sum, %own : i64, !llvm.ptr
        %again = llvm.load volatile %own : !llvm.ptr -> i64
        %twice = arith.addi %sum, %again : i64
        llvm.store %twice, %to : i64, !llvm.ptr
        tenon.yield
      }
      return
    }
    func.func private @halve(%a: !llvm.ptr {llvm.noalias}, %out: !llvm.ptr {llvm.noalias}) {
      %n = tenon.extent affine_map<()[s0] -> (s0)>
      %zero = arith.constant 0 : i64
      %one = arith.constant 1 : i64
      scf.for %i = %zero to %n step %one : i64 {
        %from = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
        %to = llvm.getelementptr %out[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i64
        %x = llvm.load %from : !llvm.ptr -> i64
        %half = arith.shrsi %x, %one : i64
        llvm.store %half, %to : i64, !llvm.ptr
      }
      return
    })",
                             cpu));
}
