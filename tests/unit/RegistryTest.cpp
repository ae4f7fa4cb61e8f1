// The registry's rules, numbered as in docs/extend/plugins.md.
#include "Handlers.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;
using namespace tenon::test;
using Strings = std::vector<std::string>;

static constexpr StringLiteral kCall = "%y = stablehlo.custom_call @my.op(%x) : (!t) -> !t";
static constexpr StringLiteral kComposite =
    R"(%y = stablehlo.composite "my.op" %x {decomposition = @same} : (!t) -> !t loc("own"))";
/// The region's argument is none of the operands.
static constexpr StringLiteral kCompositeWithRegion = R"(
  %y = stablehlo.composite "my.op" %x ({
  ^bb0(%i: tensor<i8>):
    %inner = stablehlo.not %i : tensor<i8> loc("inner")
    %c = stablehlo.constant dense<1.0> : !t loc("moved")
    stablehlo.return %inner : tensor<i8>
  }) {decomposition = @same} : (!t) -> !t loc("own"))";

namespace {
class Registry : public testing::Test {
protected:
  Registry() { context.loadDialect<StablehloDialect, func::FuncDialect>(); }

  void parse(StringRef body, StringRef functions = "") {
    module = parseSourceString<ModuleOp>(makeProgram(body, functions), &context);
    ASSERT_TRUE(module) << errors;
  }

  bool run(std::unique_ptr<Pass> pass) {
    PassManager pm(&context);
    pm.addPass(std::move(pass));
    return succeeded(pm.run(*module));
  }
  bool run() { return run(createRewriteRegisteredCustomCallsAndCompositesPass(registry)); }

  std::string print() {
    std::string text;
    llvm::raw_string_ostream stream(text);
    module->print(stream, OpPrintingFlags().enableDebugInfo());
    return text;
  }

  Block &body() { return module->lookupSymbol<func::FuncOp>("main").front(); }

  /// The ops of `@main`, without their dialect and the return.
  Strings names() {
    Strings result;
    for (Operation &op : body().without_terminator())
      result.push_back(op.getName().stripDialect().str());
    return result;
  }

  Location named(StringRef name, std::optional<Location> inner = {}) {
    return NameLoc::get(StringAttr::get(&context, name), inner.value_or(UnknownLoc::get(&context)));
  }

  MLIRContext context{MLIRContext::Threading::DISABLED};
  std::string errors;
  ScopedDiagnosticHandler diagnostics{&context, [this](Diagnostic &d) { errors += d.str(); }};
  OwningOpRef<ModuleOp> module;
  TargetRegistry registry;
};
} // namespace

TEST_F(Registry, Rule1KeysAreCopiedIntoIndependentTables) {
  std::string name = "my.op";
  require(registry.addCustomCall(name, replaceWith<NegOp>));
  EXPECT_EQ(registry.lookupComposite(name, 0), nullptr);
  require(registry.addComposite(name, 0, replaceWith<AbsOp>));
  require(registry.addComposite(name, 2, replaceWith<ExpOp>));
  name = "other";
  EXPECT_EQ(registry.lookupCustomCall(name), nullptr);
  EXPECT_EQ(registry.lookupComposite("my.op", 1), nullptr);
  EXPECT_EQ(registry.lookupLowering("my.op"), nullptr);

  parse(R"(
    %a = stablehlo.custom_call @my.op(%x) : (!t) -> !t
    %b = stablehlo.composite "my.op" %a {decomposition = @same} : (!t) -> !t
    %y = stablehlo.composite "my.op" %b {decomposition = @same, version = 2 : i32} : (!t) -> !t)");
  ASSERT_TRUE(run());
  EXPECT_EQ(names(), (Strings{"negate", "abs", "exponential"}));
}

TEST_F(Registry, Rule2BadAdditionsFailAndTheFirstHandlerStays) {
  require(registry.addCustomCall("my.op", replaceWith<NegOp>));
  require(registry.addLowering("my.op", decline));
  require(registry.addComposite("my.op", 0, decline));
  auto addresses = [&] {
    return std::tuple(registry.lookupCustomCall("my.op"), registry.lookupLowering("my.op"),
                      registry.lookupComposite("my.op", 0));
  };
  auto first = addresses();

  auto unwanted = [](DialectRegistry &) { ADD_FAILURE() << "a refused entry has left a trace"; };
  for (auto [name, hasHandler] : {std::pair("", true), {"new.op", false}, {"my.op", true}}) {
    auto *handler = hasHandler ? decline : nullptr;
    EXPECT_TRUE(failed(registry.addCustomCall(name, handler, unwanted)));
    EXPECT_TRUE(failed(registry.addLowering(name, handler, unwanted)));
    EXPECT_TRUE(failed(registry.addComposite(name, 0, handler, unwanted)));
  }
  EXPECT_EQ(registry.getKeys().size(), 2u);
  for (int i = 1; i < 500; ++i) {
    require(registry.addCustomCall(std::to_string(i), decline));
    require(registry.addComposite("my.op", i, decline));
  }
  EXPECT_EQ(addresses(), first);
  parse(kCall);
  ASSERT_TRUE(run());
  EXPECT_EQ(names(), Strings{"negate"});
}

// ForeignTest.cpp compiles and runs what such handlers create.
TEST_F(Registry, Rule3DeclaredDialectsAreLoaded) {
  require(registry.addCustomCall("my.op", replaceWith<math::ErfOp>,
                                 [](DialectRegistry &all) { all.insert<math::MathDialect>(); }));
  DialectRegistry declared;
  registry.registerDependentDialects(declared);
  EXPECT_TRUE(llvm::is_contained(declared.getDialectNames(), "math"));

  parse(kCall);
  ASSERT_FALSE(llvm::is_contained(context.getAvailableDialects(), "math"));
  ASSERT_TRUE(run());
  EXPECT_TRUE(isa<math::ErfOp>(body().front()));
}

static std::string makeImpureCalls() {
  std::string body = R"(
    stablehlo.custom_call @my.op(%x) {has_side_effect = true} : (!t) -> ()
    %y = stablehlo.custom_call @my.op(%x) {output_operand_aliases = [
      #stablehlo.output_operand_alias<output_tuple_indices = [], operand_index = 0,
                                      operand_tuple_indices = []>]} : (!t) -> !t)";
  int number = 0;
  for (std::string leaf : {"!stablehlo.token", "!stablehlo.future<!t>", "memref<4xf32>"})
    for (const std::string &type : {leaf, "tuple<!t, tuple<tuple<" + leaf + ">>>"}) {
      std::string value = "%v" + std::to_string(number++);
      body += "\n" + value + " = stablehlo.custom_call @my.op() : () -> " + type;
      body += "\nstablehlo.custom_call @my.op(" + value + ") : (" + type + ") -> ()";
    }
  return body;
}

TEST_F(Registry, Rule4ARewriteSeesOnlyPureCalls) {
  int shown = 0;
  require(registry.addCustomCall("my.op", [&](CustomCallOp, PatternRewriter &) {
    ++shown;
    return failure();
  }));
  parse(makeImpureCalls());
  std::string before = print();
  ASSERT_TRUE(run());
  PatternRewriter rewriter(&context);
  for (auto call : body().getOps<CustomCallOp>())
    EXPECT_TRUE(failed((*registry.lookupCustomCall("my.op"))(call, rewriter)));
  EXPECT_EQ(shown, 0);
  EXPECT_EQ(print(), before);

  parse(R"(
    %t = stablehlo.tuple %x : tuple<!t>
    %y = stablehlo.custom_call @my.op(%t) {has_side_effect = false, output_operand_aliases = []}
        : (tuple<!t>) -> !t)");
  ASSERT_TRUE(run());
  EXPECT_EQ(shown, 1);
}

TEST_F(Registry, ALoweringSeesEveryCallThatTheRewriteLeaves) {
  std::vector<Operation *> shown;
  require(registry.addCustomCall("my.op", replaceWith<NegOp>));
  require(registry.addLowering("my.op", [&](CustomCallOp op, PatternRewriter &) {
    shown.push_back(op);
    return failure();
  }));
  parse(makeImpureCalls());
  ASSERT_TRUE(run());
  EXPECT_TRUE(llvm::equal(shown, llvm::make_pointer_range(body().without_terminator())));

  parse(kCall);
  ASSERT_TRUE(run());
  EXPECT_EQ(names(), Strings{"negate"});
}

TEST_F(Registry, Rule5AHandlerGetsTheOriginalAndADeclineLeavesNoTrace) {
  parse(
      R"(
    %platform = stablehlo.constant dense<0> : tensor<i32>
    %y = stablehlo.composite "my.op" %platform, %x ({
    ^bb0(%i: tensor<i8>):
      stablehlo.return %i : tensor<i8>
    }) {decomposition = @impl, version = 1 : i32} : (tensor<i32>, !t) -> !t)",
      R"(func.func private @impl(tensor<i32> {jax.global_constant = "_platform_index"}, !t) -> !t)");
  CompositeOp original = *body().getOps<CompositeOp>().begin();
  Block *block = &original->getRegion(0).front();
  std::string before = print();

  int shown = 0;
  auto tryAndDecline = [&](CompositeOp op, PatternRewriter &rewriter) {
    ++shown;
    EXPECT_EQ(op, original);
    EXPECT_EQ(op.getNumOperands(), 2u);
    EXPECT_EQ(&op->getRegion(0).front(), block);
    AbsOp::create(rewriter, op.getLoc(), rewriter.clone(*op)->getResult(0));
    return failure();
  };
  require(registry.addComposite("my.op", 2, tryAndDecline));
  PatternRewriter rewriter(&context);
  EXPECT_TRUE(failed((*registry.lookupComposite("my.op", 2))(original, rewriter)));
  ASSERT_TRUE(run());
  EXPECT_EQ(shown, 0);

  require(registry.addComposite("my.op", 1, tryAndDecline));
  for (int pass = 1; pass <= 2; ++pass) {
    ASSERT_TRUE(run());
    EXPECT_EQ(shown, pass);
    EXPECT_EQ(print(), before);
  }
}

TEST_F(Registry, Rule6WhatIsLeftCallsItsDecomposition) {
  require(registry.addComposite("my.outer", 0, decline));
  parse(R"(
    %n = stablehlo.constant dense<4> : tensor<i32>
    %a = stablehlo.composite "my.outer" %n, %x {decomposition = @outer} : (tensor<i32>, !t) -> !t
    %y = stablehlo.composite "my.outer" %n, %a {decomposition = @outer} : (tensor<i32>, !t) -> !t)",
        R"(
    func.func private @outer(%n: tensor<i32> {jax.global_constant = "n"}, %x: !t) -> !t {
      %y = stablehlo.composite "my.inner" %x {decomposition = @same} : (!t) -> !t
      return %y : !t
    })");
  ASSERT_TRUE(run());
  ASSERT_TRUE(run(createDecomposeCompositesPass()));
  Strings calls;
  module->walk([&](func::CallOp call) {
    calls.push_back((call.getCallee() + "/" + Twine(call.getNumOperands())).str());
  });
  EXPECT_EQ(calls, (Strings{"outer/2", "outer/2", "same/1"}));
}

// tests/lit/Phases/Fuse/composite-names.mlir follows the name through fusion.
TEST_F(Registry, Rule7CreatedOpsAreNamedAndMovedOpsAreNot) {
  require(registry.addComposite("my.op", 0, [](CompositeOp op, PatternRewriter &rewriter) {
    Operation *moved = op->getRegion(0).front().front().getNextNode();
    rewriter.moveOpBefore(moved, op);
    auto sum = AddOp::create(rewriter, op.getLoc(), op.getOperand(0), moved->getResult(0));
    auto outer = CompositeOp::create(rewriter, sum.getLoc(), op.getResultTypes(), ValueRange(sum),
                                     "my.other", nullptr, "same", 0, /*regions=*/1);
    rewriter.inlineRegionBefore(op->getRegion(0), outer->getRegion(0), outer->getRegion(0).end());
    rewriter.replaceOp(op, outer);
    return success();
  }));

  struct : RewriterBase::Listener {
    void notifyOperationInserted(Operation *, OpBuilder::InsertPoint previous) override {
      events.push_back(previous.isSet() ? "moved" : "created");
    }
    void notifyBlockInserted(Block *, Region *, Region::iterator) override {
      events.push_back("block");
    }
    void notifyOperationModified(Operation *) override { events.push_back("modified"); }
    void notifyOperationReplaced(Operation *, ValueRange) override { events.push_back("replaced"); }
    void notifyOperationErased(Operation *) override { events.push_back("erased"); }
    Strings events;
  } listener;
  parse(kCompositeWithRegion);
  RewritePatternSet patterns(&context);
  populateTargetRewritePatterns(patterns, registry);
  GreedyRewriteConfig config;
  config.setListener(&listener).enableFolding(false).enableConstantCSE(false);
  config.setStrictness(GreedyRewriteStrictness::ExistingOps);
  require(applyOpPatternsGreedily({&body().front()}, std::move(patterns), config));
  EXPECT_EQ(listener.events,
            (Strings{"moved", "created", "created", "block", "replaced", "modified", "erased"}));

  ASSERT_EQ(names(), (Strings{"constant", "add", "composite"}));
  auto op = body().begin();
  EXPECT_EQ(op++->getLoc(), named("moved"));
  EXPECT_EQ(op++->getLoc(), named("composite my.op", named("own")));
  EXPECT_EQ(op->getLoc(), named("composite my.op", named("own")));
  EXPECT_EQ(op->getRegion(0).front().front().getLoc(), named("inner"));
}

TEST_F(Registry, Rule7ClonesAreNamedAtEveryDepth) {
  require(registry.addComposite("my.op", 0, [](CompositeOp op, PatternRewriter &rewriter) {
    auto copy = cast<CompositeOp>(rewriter.clone(*op));
    rewriter.modifyOpInPlace(copy, [&] { copy.setName("my.other"); });
    rewriter.replaceOp(op, copy);
    return success();
  }));
  parse(kCompositeWithRegion);
  ASSERT_TRUE(run());
  EXPECT_EQ(body().front().getRegion(0).front().front().getLoc(),
            named("composite my.op", named("inner")));
}

TEST_F(Registry, Rule7TheNameHasTheProfileIfItIsAString) {
  require(registry.addComposite("my.op", 0, replaceWith<NegOp>));
  for (auto [attribute, name] :
       {std::pair(R"(composite_attributes = {numerical_profile = "fast"})",
                  "composite my.op (fast)"),
        {R"(numerical_profile = "exact")", "composite my.op (exact)"},
        {"composite_attributes = {numerical_profile = 3}", "composite my.op"}}) {
    parse(R"(%y = stablehlo.composite "my.op" %x {decomposition = @same, )" +
          std::string(attribute) + R"(} : (!t) -> !t loc("own"))");
    ASSERT_TRUE(run());
    EXPECT_EQ(body().front().getLoc(), named(name, named("own")));
  }
}

TEST_F(Registry, Rule8ThePassAndThePatternsTakeASnapshot) {
  auto source = std::make_unique<TargetRegistry>();
  require(source->addCustomCall("my.op", replaceWith<NegOp>));
  auto original = std::make_unique<OpPassManager>("builtin.module");
  original->addPass(createRewriteRegisteredCustomCallsAndCompositesPass(*source));
  RewritePatternSet patterns(&context);
  populateTargetRewritePatterns(patterns, *source);
  require(source->addCustomCall("my.late", replaceWith<AbsOp>));
  PassManager clone(&context, "builtin.module");
  static_cast<OpPassManager &>(clone) = *original;
  original.reset();
  source.reset();

  StringRef program = R"(
    %a = stablehlo.custom_call @my.op(%x) : (!t) -> !t
    %y = stablehlo.custom_call @my.late(%a) : (!t) -> !t)";
  parse(program);
  require(clone.run(*module));
  EXPECT_EQ(names(), (Strings{"negate", "custom_call"}));
  parse(program);
  require(applyPatternsGreedily(*module, std::move(patterns)));
  EXPECT_EQ(names(), (Strings{"negate", "custom_call"}));
}

TEST_F(Registry, Rule9CreatedOpsAreOfferedAndNothingIsFolded) {
  require(registry.addComposite("my.op", 0, forwardTo("second")));
  require(registry.addCustomCall("second", [](CustomCallOp op, PatternRewriter &rewriter) {
    rewriter.modifyOpInPlace(op, [&] { op.setCallTargetName("third"); });
    return success();
  }));
  require(registry.addCustomCall("third", replaceWith<NegOp>));
  parse((R"(
    %a = stablehlo.constant dense<1.0> : !t
    %b = stablehlo.constant dense<1.0> : !t
    %same = stablehlo.reshape %a : (!t) -> !t
    %dead = stablehlo.custom_call @unknown(%b) : (!t) -> !t
    )" + kComposite)
            .str());
  ASSERT_TRUE(run());
  EXPECT_EQ(names(), (Strings{"constant", "constant", "reshape", "custom_call", "negate"}));
}

TEST_F(Registry, Rule9RewritesThatNeverConvergeFail) {
  CustomCallHandler idles = [](CustomCallOp, PatternRewriter &) { return success(); };
  CustomCallHandler doubles = [](CustomCallOp op, PatternRewriter &rewriter) {
    Value first = createCall(rewriter, "my.op", op.getOperand(0)).getResult(0);
    rewriter.replaceOp(op, createCall(rewriter, "my.op", first));
    return success();
  };
  for (const CustomCallHandler &handler : {idles, doubles, CustomCallHandler(forwardTo("back"))}) {
    registry = {};
    errors.clear();
    require(registry.addCustomCall("my.op", handler));
    require(registry.addCustomCall("back", forwardTo("my.op")));
    parse(kCall);
    EXPECT_FALSE(run());
    EXPECT_CONTAINS(errors, "do not converge");
  }
}

TEST_F(Registry, AHandlerThatBreaksTheRulesFailsThePass) {
  using Rewriter = PatternRewriter;
  std::pair<const char *, CompositeHandler> cases[] = {
      {"changed the program and then declined",
       [](CompositeOp op, Rewriter &rewriter) {
         rewriter.modifyOpInPlace(op, [&] { op.setVersion(3); });
         return failure();
       }},
      {"gave 0 results; expected 1",
       [](CompositeOp op, Rewriter &rewriter) {
         rewriter.replaceOp(op, ValueRange());
         return success();
       }},
      {"gave tensor<4xf64> for result 0; expected tensor<4xf32>",
       [](CompositeOp op, Rewriter &rewriter) {
         auto type = RankedTensorType::get({4}, rewriter.getF64Type());
         rewriter.replaceOpWithNewOp<ConvertOp>(op, type, op.getOperand(0));
         return success();
       }},
      {"erased it while its results were in use",
       [](CompositeOp op, Rewriter &rewriter) {
         rewriter.eraseOp(op);
         return success();
       }},
      {"its own words", [](CompositeOp op, Rewriter &) { return op.emitError("its own words"); }}};
  for (auto &[message, handler] : cases) {
    registry = {};
    require(registry.addComposite("my.op", 0, handler));
    parse(kComposite);
    EXPECT_FALSE(run());
    EXPECT_CONTAINS(errors, message);
  }
}
