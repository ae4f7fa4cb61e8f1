// Handlers of composites with JAX's leading operands or with a region, in the whole compiler.
#include "Handlers.h"
#include "tenon/Compiler.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace tenon;
using namespace tenon::stablehlo;
using namespace tenon::test;
using Floats = std::vector<float>;

/// As JAX exports a composite for several platforms and any length. Its decomposition is the
/// identity, so that a result tells who made it.
static constexpr StringLiteral kPolymorphic = R"(
  !t = tensor<?xf32>
  !i = tensor<i32>
  module attributes {jax.uses_shape_polymorphism = true} {
    func.func public @main(%platform: !i {jax.global_constant = "_platform_index"}, %x: !t) -> !t {
      %n = stablehlo.get_dimension_size %x, dim = 0 : (!t) -> !i
      %y = call @wrapped(%platform, %n, %x) : (!i, !i, !t) -> !t
      return %y : !t
    }
    func.func private @wrapped(%platform: !i {jax.global_constant = "_platform_index"},
                               %n: !i {jax.global_constant = "n"}, %x: !t) -> !t {
      %y = stablehlo.composite "my.op" %platform, %n, %x {decomposition = @same} : (!i, !i, !t) -> !t
      return %y : !t
    }
    func.func private @same(%platform: !i {jax.global_constant = "_platform_index"},
                            %n: !i {jax.global_constant = "n"}, %x: !t) -> !t {
      return %x : !t
    }
  })";

static constexpr StringLiteral kWithRegion = R"(
  %y = stablehlo.composite "my.op" %x ({
  ^bb0(%a: tensor<f32>):
    %square = stablehlo.multiply %a, %a : tensor<f32>
    stablehlo.return %square : tensor<f32>
  }) {decomposition = @same} : (!t) -> !t)";

/// Gives `x * n + platform`, so that each operand shows in the result.
static LogicalResult useLeadingOperands(CompositeOp op, PatternRewriter &rewriter) {
  if (op.getNumOperands() != 3)
    return rewriter.notifyMatchFailure(op, "it takes a platform, a dimension and an array");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  Value platform = op.getOperand(0), n = op.getOperand(1), x = op.getOperand(2);
  Value shape = ReshapeOp::create(b, RankedTensorType::get(1, b.getI32Type()), n);
  auto spread = [&](Value scalar) -> Value {
    Value real = ConvertOp::create(b, RankedTensorType::get({}, b.getF32Type()), scalar);
    return DynamicBroadcastInDimOp::create(
        b, TypeRange(x.getType()), ValueRange{real, shape},
        b.getNamedAttr("broadcast_dimensions", b.getDenseI64ArrayAttr({})));
  };
  Value scaled = MulOp::create(b, x, spread(n));
  rewriter.replaceOp(op, AddOp::create(b, scaled, spread(platform)));
  return success();
}

/// A map of the operand that has no body yet.
static MapOp createMap(CompositeOp op, PatternRewriter &rewriter) {
  return MapOp::create(rewriter, op.getLoc(), op.getResultTypes(), op.getOperands(),
                       rewriter.getNamedAttr("dimensions", rewriter.getDenseI64ArrayAttr(0)));
}

static LogicalResult copyRegionAndDecline(CompositeOp op, PatternRewriter &rewriter) {
  Region &body = createMap(op, rewriter)->getRegion(0);
  rewriter.cloneRegionBefore(op->getRegion(0), body, body.end());
  return decline(op, rewriter);
}

static LogicalResult moveRegionAndAccept(CompositeOp op, PatternRewriter &rewriter) {
  MapOp map = createMap(op, rewriter);
  rewriter.inlineRegionBefore(op->getRegion(0), map->getRegion(0), map->getRegion(0).end());
  rewriter.replaceOp(op, map);
  return success();
}

static Floats call(const Library &library, Floats x) {
  Floats y(x.size());
  int64_t shape[] = {int64_t(x.size())};
  EXPECT_EQ(toString(library.call({{TENON_F32, shape, x.data()}}, {y.data()})), "");
  return y;
}

static std::string print(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().enableDebugInfo());
  return text;
}

/// The parameter is whether to optimise.
using CompositeHandlers = testing::TestWithParam<bool>;
INSTANTIATE_TEST_SUITE_P(, CompositeHandlers, testing::Bool());

TEST_P(CompositeHandlers, OneUsesThePlatformAndTheDimensionOfAnyLength) {
  TargetRegistry registry;
  int offers = 0;
  require(registry.addComposite("my.op", 0, [&](CompositeOp op, PatternRewriter &rewriter) {
    ++offers;
    EXPECT_FALSE(cast<ShapedType>(op.getType(0)).hasStaticShape());
    return useLeadingOperands(op, rewriter);
  }));
  CompileOptions options;
  options.registry = &registry;
  options.optimize = GetParam();
  options.platformIndex = 1;
  auto library = compile({kPolymorphic, "model.mlir"}, options);
  ASSERT_TRUE(bool(library)) << toString(library.takeError());
  EXPECT_EQ(offers, 1);
  EXPECT_EQ(call(**library, {1, -2}), (Floats{3, -3}));
  EXPECT_EQ(call(**library, {1, -2, 3}), (Floats{4, -5, 10}));
  EXPECT_EQ(call(**library, Floats(37, 2)), Floats(37, 75));
}

TEST_P(CompositeHandlers, ARegionThatOneDeclinesServesTheNext) {
  TargetRegistry declining, accepting;
  require(declining.addComposite("my.op", 0, copyRegionAndDecline));
  require(accepting.addComposite("my.op", 0, moveRegionAndAccept));
  MLIRContext context;
  context.loadDialect<StablehloDialect, func::FuncDialect>();
  auto module = parseSourceString<ModuleOp>(makeProgram(kWithRegion), &context);
  ASSERT_TRUE(module);
  auto offerTo = [&](const TargetRegistry &registry) {
    PassManager pm(&context);
    pm.addPass(createRewriteRegisteredCustomCallsAndCompositesPass(registry));
    require(pm.run(*module));
    return print(*module);
  };

  std::string original = print(*module);
  EXPECT_EQ(offerTo(declining), original);
  std::string rewritten = offerTo(accepting);
  CompileOptions options;
  options.optimize = GetParam();
  auto library = compile({rewritten, "model.mlir"}, options);
  ASSERT_TRUE(bool(library)) << toString(library.takeError());
  EXPECT_EQ(call(**library, {1, -2, 3, -4}), (Floats{1, 4, 9, 16}));
}

TEST_P(CompositeHandlers, TheCompilerKeepsARegionForItsHandler) {
  auto runWith = [](CompositeHandler handler) {
    TargetRegistry registry;
    require(registry.addComposite("my.op", 0, std::move(handler)));
    CompileOptions options;
    options.registry = &registry;
    options.optimize = GetParam();
    auto library = compile({makeProgram(kWithRegion), "model.mlir"}, options);
    EXPECT_TRUE(bool(library)) << toString(library.takeError());
    return library ? call(**library, {1, -2, 3, -4}) : Floats();
  };
  EXPECT_EQ(runWith(copyRegionAndDecline), (Floats{1, -2, 3, -4}));
  EXPECT_EQ(runWith(moveRegionAndAccept), (Floats{1, 4, 9, 16}));
}
