// Handlers, kernels and plug-ins in the whole compiler.
#include "Handlers.h"
#include "tenon/Compiler.h"
#include "tenon/Plugin.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;
using namespace tenon::test;
using Floats = std::vector<float>;
using Strings = std::vector<std::string>;

static constexpr StringLiteral kOuter =
    R"(%y = stablehlo.composite "my.outer" %x {decomposition = @outer} : (!t) -> !t)";
static constexpr StringLiteral kOuterFunction = R"(
  func.func private @outer(%x: !t) -> !t {
    %y = stablehlo.composite "my.inner" %x {decomposition = @same, version = 2 : i32} : (!t) -> !t
    return %y : !t
  })";

static NativeKernelSpec makeKernel(StringRef name, std::optional<int32_t> version = {}) {
  return {name.str(), version, {NativeKernel::File{"libmine.so", "run"}}};
}

namespace {
class Dispatch : public testing::Test {
protected:
  Dispatch() {
    options.registry = &registry;
    options.report = &report;
  }

  /// What the program gives for x = 1, -2, 3, -4, which must not depend on optimisation.
  Floats run(StringRef body, StringRef functions = "") {
    Floats x = {1, -2, 3, -4}, results[2] = {Floats(4), Floats(4)};
    for (bool optimize : {false, true}) {
      options.optimize = optimize;
      auto library = compile({makeProgram(body, functions), "model.mlir"}, options);
      int64_t shape[] = {4};
      EXPECT_EQ(toString(library ? (*library)->call({{TENON_F32, shape, x.data()}},
                                                    {results[optimize].data()})
                                 : library.takeError()),
                "");
    }
    EXPECT_EQ(results[0], results[1]);
    return results[0];
  }

  std::string getRefusal(StringRef body, StringRef functions = "") {
    return toString(compile({makeProgram(body, functions), "model.mlir"}, options).takeError());
  }

  /// The report, a line for each op.
  Strings getStory() const {
    Strings lines;
    for (const NamedOp &op : report.ops) {
      std::string &line = lines.emplace_back(op.name + ": ");
      for (const auto &[claimant, reason] : op.declines)
        line += claimant.str() + " (" + reason + "), ";
      line += op.handledBy ? op.handledBy->str() : "nobody";
    }
    return lines;
  }

  TargetRegistry registry;
  DispatchReport report;
  CompileOptions options;
};
} // namespace

TEST_F(Dispatch, ADeclinedCompositeIsDecomposedAndItsBodyOffered) {
  require(registry.addComposite("my.outer", 0, decline));
  require(registry.addComposite("my.inner", 2, replaceWith<NegOp>));
  EXPECT_EQ(run(kOuter, kOuterFunction), (Floats{-1, 2, -3, 4}));
  EXPECT_EQ(getStory(), (Strings{"my.outer: user handler (not today), decomposition @outer",
                                 "my.inner: user handler"}));
  EXPECT_EQ(report.ops[1].version, 2);
  EXPECT_EQ(report.ops[1].location, "model.mlir:6:10");
}

TEST_F(Dispatch, TheDecompositionOfAClaimedCompositeIsNotOffered) {
  require(registry.addComposite("my.outer", 0, replaceWith<AbsOp>));
  require(registry.addComposite("my.inner", 2, [](CompositeOp op, PatternRewriter &) {
    return LogicalResult(op.emitError("offered"));
  }));
  EXPECT_EQ(run(kOuter, kOuterFunction), (Floats{1, 2, 3, 4}));
  EXPECT_EQ(getStory(), Strings{"my.outer: user handler"});
}

TEST_F(Dispatch, ChainsAreNotLimitedLikeRewrites) {
  std::string functions;
  for (int i = 0; i < 300; ++i)
    functions += "func.func private @f" + std::to_string(i) + R"((%x: !t) -> !t {
      %y = stablehlo.composite "my.link" %x {decomposition = @)" +
                 (i ? "f" + std::to_string(i - 1) : "same") + "} : (!t) -> !t return %y : !t }";
  EXPECT_EQ(run("%y = call @f299(%x) : (!t) -> !t", functions), (Floats{1, -2, 3, -4}));
  EXPECT_EQ(report.ops.size(), 300u);
}

TEST_F(Dispatch, TheShippedHandlersComeAfterTheUsers) {
  StringRef program = "%y = stablehlo.custom_call @Sharding(%x) : (!t) -> !t";
  require(registry.addCustomCall("Sharding", decline));
  EXPECT_EQ(run(program), (Floats{1, -2, 3, -4}));
  EXPECT_EQ(getStory(), Strings{"Sharding: user handler (not today), shipped handler"});

  require(registry.addLowering("Sharding", replaceWith<AbsOp>));
  EXPECT_EQ(run(program), (Floats{1, 2, 3, 4}));
}

/// A handler that moves its work into a new function, as a custom call of `target`.
static auto outlineAs(StringRef target) {
  return [target, count = 0](Operation *op, PatternRewriter &rewriter) mutable {
    rewriter.setInsertionPoint(op->getParentOfType<func::FuncOp>());
    auto function =
        func::FuncOp::create(rewriter, op->getLoc(), "new" + std::to_string(count++),
                             rewriter.getFunctionType(op->getOperandTypes(), op->getResultTypes()));
    rewriter.setInsertionPointToStart(function.addEntryBlock());
    func::ReturnOp::create(rewriter, op->getLoc(),
                           createCall(rewriter, target, function.getArgument(0)).getResults());
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<func::CallOp>(op, function, op->getOperands());
    return success();
  };
}

TEST_F(Dispatch, NewFunctionsAreOffered) {
  require(registry.addComposite("my.outer", 0, outlineAs("my.call")));
  require(registry.addCustomCall("my.call", replaceWith<NegOp>));
  EXPECT_EQ(run(kOuter, kOuterFunction), (Floats{-1, 2, -3, 4}));

  require(registry.addCustomCall("again", outlineAs("again")));
  EXPECT_CONTAINS(getRefusal("%y = stablehlo.custom_call @again(%x) : (!t) -> !t"),
                  "the rewrites of custom call 'again' do not converge");
}

TEST_F(Dispatch, InvalidRewritesAreRefusedWithTheCompositesName) {
  require(registry.addComposite("my.outer", 0, replaceWith<NotOp>));
  std::string message = getRefusal(kOuter, kOuterFunction);
  EXPECT_CONTAINS(message, "model.mlir:1:");
  EXPECT_CONTAINS(message, "'stablehlo.not'");
  EXPECT_CONTAINS(message, "in composite my.outer");
}

TEST_F(Dispatch, TheCompositesNameSurvivesInlining) {
  require(registry.addComposite("my.inner", 2, forwardTo("missing")));
  EXPECT_CONTAINS(getRefusal(kOuter, kOuterFunction), "\n  in composite my.inner\n");
}

TEST_F(Dispatch, AnUnknownCallGetsItsLineNearMatchesAndAdvice) {
  require(registry.addCustomCall("my.softmax", decline));
  require(registry.addCustomCall("unrelated", decline));
  EXPECT_EQ(getRefusal("\n%y = stablehlo.custom_call @my.sofmtax(%x) : (!t) -> !t"),
            "model.mlir:2:6: custom call 'my.sofmtax' is not supported: no kernel or handler takes"
            " it\n  did you mean 'my.softmax'?\n  register a kernel with --kernel my.sofmtax="
            "LIB.so:SYMBOL (kernels= in Python), or a handler with --plugin LIB.so or in Python");
  EXPECT_EQ(getStory(), Strings{"my.sofmtax: nobody"});
  EXPECT_CONTAINS(getRefusal("%y = stablehlo.custom_call @sharding(%x) : (!t) -> !t"),
                  "did you mean 'Sharding'?");
  EXPECT_CONTAINS(getRefusal("%y = stablehlo.custom_call @lapack_dpotrf(%x) : (!t) -> !t"),
                  "did you mean 'lapack_dpotrf_ffi'?");
}

TEST_F(Dispatch, ACallThatIsDeclinedSaysWhy) {
  require(registry.addCustomCall("my.op", replaceWith<NegOp>));
  EXPECT_CONTAINS(
      getRefusal("%y = stablehlo.custom_call @my.op(%x) {has_side_effect = true} : (!t) -> !t"),
      "the user handler declined: the call has side effects");
}

TEST_F(Dispatch, OtherVersionsAndIdleKernelsAreReported) {
  require(registry.addComposite("my.outer", 3, replaceWith<NegOp>));
  options.kernels = {makeKernel("my.inner", 1), makeKernel("my.outre")};
  EXPECT_EQ(run(kOuter, kOuterFunction), (Floats{1, -2, 3, -4}));
  EXPECT_EQ(
      getStory(),
      (Strings{"my.outer: user handler (it is for version 3), decomposition @outer",
               "my.inner: kernel libmine.so:run (it is for version 1), decomposition @same"}));
  ASSERT_EQ(report.warnings.size(), 2u);
  EXPECT_EQ(report.warnings[0].kind, Warning::Kind::IdleKernel);
  EXPECT_CONTAINS(report.warnings[0].text, "'my.inner' version 1; did you mean the composite "
                                           "'my.inner' version 2?");
  EXPECT_CONTAINS(report.warnings[1].text, "'my.outre'; did you mean the composite 'my.outer'");
}

TEST_F(Dispatch, AKernelWithoutAVersionTakesCallsAndEveryVersion) {
  options.kernels = {makeKernel("my.inner")};
  // There is no such library, so only the report can tell.
  getRefusal(R"(
    %a = stablehlo.custom_call @my.inner(%x) {api_version = 4 : i32} : (!t) -> !t
    %b = stablehlo.composite "my.inner" %a {decomposition = @same} : (!t) -> !t
    %y = call @outer(%b) : (!t) -> !t)",
             kOuterFunction);
  EXPECT_EQ(getStory(), Strings(3, "my.inner: kernel libmine.so:run"));
}

TEST_F(Dispatch, TwoClaimsOnOneOpAreRefused) {
  require(registry.addComposite("my.op", 1, decline));
  options.kernels = {makeKernel("my.op")};
  EXPECT_EQ(getRefusal(kOuter, kOuterFunction),
            "'my.op' version 1 is claimed twice, by the user handler and by the kernel "
            "libmine.so:run; leave one of them out");
  options.kernels = {makeKernel("my.op", 2), makeKernel("my.op", 2)};
  EXPECT_CONTAINS(getRefusal(kOuter, kOuterFunction), "'my.op' version 2 is claimed twice");
  options.kernels = {makeKernel("my.op", 2), makeKernel("my.op", 3)};
  EXPECT_EQ(getRefusal(kOuter, kOuterFunction), "");
}

TEST_F(Dispatch, FaultyPluginsAreRefused) {
  std::string self = llvm::sys::fs::getMainExecutable(nullptr, nullptr);
  std::string stem = llvm::sys::path::parent_path(self).str() + "/fixtures/libFaultyPlugin_";
  std::pair<std::string, std::string> cases[] = {
      {stem + "MISSING.so", "No such file"},
      {"/dev/null", "file too short"},
      {stem + "NO_SYMBOL.so", "it has no symbol 'tenonPluginInfo'"},
      {stem + "API.so", "it has version 99 of the plug-in interface; expected version 1"},
      {stem + "TENON.so", "it was built for Tenon 0.0.1 with"},
      {stem + "LLVM.so", "with LLVM 17.0.6; expected Tenon"},
      {stem + "REGISTRATION.so", "it failed to register its handlers"}};
  for (const auto &[path, reason] : cases) {
    options.plugins = {path};
    std::string message = getRefusal(kOuter, kOuterFunction);
    EXPECT_CONTAINS(message, "cannot load the plug-in " + path + ": ");
    EXPECT_CONTAINS(message, reason);
  }
}
