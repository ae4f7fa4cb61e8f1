// A target that Tenon does not know, through the whole pipeline.
#include "Driver/Registration.h"
#include "Driver/RunPhases.h"
#include "Phases/Dispatch/Claims.h"
#include "plugins/Shipped.h"
#include "tenon/Library.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

#include <gtest/gtest.h>

using namespace mlir;
using namespace tenon;
using Floats = std::vector<float>;

template <typename Op>
static LogicalResult replaceWith(stablehlo::CompositeOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<Op>(op, op.getResultTypes(), op.getOperands());
  return success();
}

namespace {
/// Borrows the CPU's code generator. Its handlers negate.
struct ToyTarget : Target {
  ToyTarget() {
    EXPECT_TRUE(succeeded(registry->addComposite("toy.op", 1, replaceWith<stablehlo::NegOp>)));
  }

  StringRef getPlatform() const override { return "toy"; }
  std::shared_ptr<const TargetRegistry> getRegistry() const override { return registry; }
  const Tuning &getTuning() const override { return tuning; }
  WeightLayout getWeightLayout() const override { return cpu->getWeightLayout(); }
  const Processor &getHost() const override { return cpu->getHost(); }
  std::vector<StringRef> getLinkObjects() const override { return objects; }
  std::vector<std::string> getCacheKey() const override { return cpu->getCacheKey(); }
  void addRewritePasses(OpPassManager &) const override {}
  void addEmitPasses(OpPassManager &pm, EmitOptions options) const override {
    cpu->addEmitPasses(pm, options);
  }
  void addTaskPasses(OpPassManager &pm) const override { cpu->addTaskPasses(pm); }
  void addLowerPasses(OpPassManager &pm) const override { cpu->addLowerPasses(pm); }

  std::unique_ptr<Target> cpu = createDefaultTarget();
  std::shared_ptr<TargetRegistry> registry = std::make_shared<TargetRegistry>();
  Tuning tuning = cpu->getTuning();
  std::vector<StringRef> objects = cpu->getLinkObjects();
};

class Targets : public testing::Test {
protected:
  Targets() {
    DialectRegistry dialects;
    registerDialects(dialects);
    context.appendDialectRegistry(dialects);
  }

  /// A program of the composite `name`, whose decomposition doubles.
  OwningOpRef<ModuleOp> parse(const std::string &name) {
    constexpr const char *kText = R"(
      func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {{
        %y = stablehlo.composite "{0}" %x {{decomposition = @{0}.impl, version = 1 : i32}
            : (tensor<2xf32>) -> tensor<2xf32>
        return %y : tensor<2xf32>
      }
      func.func private @{0}.impl(%x: tensor<2xf32>) -> tensor<2xf32> {{
        %y = stablehlo.add %x, %x : tensor<2xf32>
        return %y : tensor<2xf32>
      })";
    return parseSourceString<ModuleOp>(llvm::formatv(kText, name).str(), &context);
  }

  static PipelineRequest request(const Target &target) {
    return {{.target = {&target, [](const Target *) {}}}};
  }

  /// What that program gives for 20 and -30.
  Floats run(const std::string &name, const Target &target, const Claims *claims = nullptr) {
    PipelineRequest asked = request(target);
    asked.dispatch.claims = claims;
    auto bytes = compileToLibrary(*parse(name), asked);
    if (failed(bytes))
      return {};
    Floats x = {20, -30}, y(2);
    int64_t shape[] = {2};
    auto library = Library::load((*bytes)->getBuffer());
    EXPECT_EQ(toString(library ? (*library)->call({{TENON_F32, shape, x.data()}}, {y.data()})
                               : library.takeError()),
              "");
    return y;
  }

  size_t countKernels(const Target &target) {
    OwningOpRef<ModuleOp> module = parse("toy.op");
    PassManager pm(&context);
    for (const Phase &phase : getPhases().take_until([](auto &p) { return p.name == "plan"; }))
      phase.add(pm, request(target));
    EXPECT_TRUE(succeeded(pm.run(*module)));
    return llvm::count_if(module->getOps(), [](Operation &op) {
      return op.getName().getStringRef() == "tenon.kernel";
    });
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  ToyTarget toy;
};
} // namespace

TEST_F(Targets, EachHasItsOwnHandlers) {
  EXPECT_EQ(run("toy.op", toy), (Floats{-20, 30}));
  EXPECT_EQ(run("toy.op", *toy.cpu), (Floats{40, -60}));
}

TEST_F(Targets, TheirHandlersComeAfterTheUsers) {
  TargetRegistry user;
  ASSERT_TRUE(succeeded(user.addComposite("toy.op", 1, replaceWith<stablehlo::AbsOp>)));
  CompileOptions options{.registry = &user};
  Claims claims = llvm::cantFail(Claims::gather(options, getShippedHandlers(toy)));
  EXPECT_EQ(run("toy.op", toy, &claims), (Floats{20, 30}));
}

TEST_F(Targets, TheirHandlersComeBeforeThePortableOnes) {
  EXPECT_EQ(run("chlo.erf", toy), (Floats{1, -1}));
  ASSERT_TRUE(succeeded(toy.registry->addComposite("chlo.erf", 1, replaceWith<stablehlo::NegOp>)));
  EXPECT_EQ(run("chlo.erf", toy), (Floats{-20, 30}));
}

TEST_F(Targets, LapackAndCallbacksAreTheCpus) {
  TargetRegistry portable;
  ASSERT_TRUE(succeeded(registerPortableHandlers(portable)));
  for (StringRef name : {"lapack_ssyevd_ffi", "xla_ffi_python_cpu_callback"}) {
    EXPECT_TRUE(toy.cpu->getRegistry()->lookupLowering(name));
    EXPECT_FALSE(portable.lookupLowering(name));
  }
}

TEST_F(Targets, TheirTuningReachesThePhases) {
  EXPECT_EQ(countKernels(toy), 0u);
  toy.tuning.scalars.maxElements = 1;
  EXPECT_EQ(countKernels(toy), 1u);
}

TEST_F(Targets, TheirObjectsReachTheLinker) {
  std::string message;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &error) { message = error.str(); });
  // lld takes a file of text for a script.
  toy.objects.push_back("ASSERT(0, \"the toy's object\")");
  EXPECT_EQ(run("toy.op", toy), Floats());
  EXPECT_TRUE(StringRef(message).contains("the toy's object")) << message;
}
