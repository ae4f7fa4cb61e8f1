// Handlers that write upstream dialects: each test's code replaces a composite, and runs.
#include "tenon/Compiler.h"
#include "tenon/TargetRegistry.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

using namespace mlir;
using Floats = std::vector<float>;

static constexpr StringLiteral kProgram = R"(
  func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
    %0 = stablehlo.negate %x : tensor<6xf32>
    %1 = stablehlo.composite "test.op" %0 {decomposition = @same} : (tensor<6xf32>) -> tensor<6xf32>
    return %1 : tensor<6xf32>
  }
  func.func private @same(%x: tensor<6xf32>) -> tensor<6xf32> { return %x : tensor<6xf32> }
)";

/// Compiles the program with `code`, which makes `%y` from `%x`, in place of its composite.
static llvm::Expected<std::shared_ptr<tenon::Library>> compileWith(StringRef code, bool optimize) {
  std::string function = ("!t = tensor<6xf32>\n#id = affine_map<(i) -> (i)>\n"
                          "func.func @f(%x: !t) -> !t {\n" +
                          code + "\nreturn %y : !t }")
                             .str();
  tenon::TargetRegistry registry;
  auto handler = [&](tenon::stablehlo::CompositeOp op, PatternRewriter &rewriter) {
    auto parsed = parseSourceString<ModuleOp>(function, op.getContext());
    if (!parsed)
      return failure();
    Block &body = cast<func::FuncOp>(parsed->getBody()->front()).front();
    IRMapping values;
    values.map(body.getArguments(), op.getOperands());
    for (Operation &inner : body.without_terminator())
      rewriter.clone(inner, values);
    rewriter.replaceOp(op, values.lookup(body.back().getOperand(0)));
    return success();
  };
  EXPECT_TRUE(succeeded(registry.addComposite("test.op", 0, handler)));
  tenon::CompileOptions options;
  options.registry = &registry;
  options.optimize = optimize;
  return tenon::compile({kProgram, "model.mlir"}, options);
}

/// Expects `code` to give `expected` for x = 1, 2, ..., 6.
static void check(StringRef code, const Floats &expected) {
  for (bool optimize : {true, false}) {
    auto library = compileWith(code, optimize);
    ASSERT_TRUE(bool(library)) << toString(library.takeError());
    Floats x = {-1, -2, -3, -4, -5, -6}, y(6);
    int64_t shape[] = {6};
    ASSERT_FALSE((*library)->call({{TENON_F32, shape, x.data()}}, {y.data()}));
    EXPECT_EQ(y, expected);
  }
}

static std::string getRefusal(StringRef code) {
  auto library = compileWith(code, /*optimize=*/true);
  return library ? "" : toString(library.takeError());
}

TEST(Foreign, ArithAndMathOnTensors) {
  check(R"(
    %c = arith.constant dense<[0.0, 1.0, 2.0, 3.0, 4.0, 5.0]> : !t
    %square = arith.mulf %x, %x : !t
    %root = math.sqrt %square : !t
    %y = arith.addf %root, %c : !t)",
        {1, 3, 5, 7, 9, 11});
}

TEST(Foreign, LinalgBetweenStableHlo) {
  check(R"(
    %zero = arith.constant 0.0 : f32
    %a = tensor.expand_shape %x [[0, 1]] output_shape [2, 3] : !t into tensor<2x3xf32>
    %b = stablehlo.transpose %a, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<3x2xf32>
    %empty = tensor.empty() : tensor<2x2xf32>
    %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<2x2xf32>) -> tensor<2x2xf32>
    %p = linalg.matmul ins(%a, %b : tensor<2x3xf32>, tensor<3x2xf32>)
                       outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
    %flat = tensor.collapse_shape %p [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
    %y = tensor.pad %flat low[1] high[1] {
    ^bb0(%i: index):
      tensor.yield %zero : f32
    } : tensor<4xf32> to !t)",
        {0, 14, 32, 32, 77, 0});
}

TEST(Foreign, ElementsKeepTenonsFormInMemory) {
  check(R"(
    %half = stablehlo.convert %x : (!t) -> tensor<6xbf16>
    %three = stablehlo.constant dense<3.0> : !t
    %large = stablehlo.compare GT, %x, %three : (!t, !t) -> tensor<6xi1>
    %empty = tensor.empty() : tensor<6xbf16>
    %mapped = linalg.map ins(%half, %large : tensor<6xbf16>, tensor<6xi1>) outs(%empty : tensor<6xbf16>)
      (%v: bf16, %isLarge: i1, %unused: bf16) {
        %twice = arith.addf %v, %v : bf16
        %chosen = arith.select %isLarge, %twice, %v : bf16
        linalg.yield %chosen : bf16
      }
    %y = stablehlo.convert %mapped : (tensor<6xbf16>) -> !t)",
        {1, 2, 3, 8, 10, 12});
}

TEST(Foreign, LoopThatUpdatesInPlace) {
  check(R"(
    %c1 = arith.constant 1 : index
    %c6 = arith.constant 6 : index
    %y = scf.for %i = %c1 to %c6 step %c1 iter_args(%sums = %x) -> !t {
      %before = arith.subi %i, %c1 : index
      %a = tensor.extract %sums[%before] : !t
      %b = tensor.extract_slice %sums[%i] [1] [1] : !t to tensor<1xf32>
      %as = tensor.splat %a : tensor<1xf32>
      %sum = arith.addf %as, %b : tensor<1xf32>
      %next = tensor.insert_slice %sum into %sums[%i] [1] [1] : tensor<1xf32> into !t
      scf.yield %next : !t
    })",
        {1, 3, 6, 10, 15, 21});
}

static std::string getFibonacciLoop(StringRef sum) {
  return (R"(
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %old, %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %x, %b = %x) -> (!t, !t) {
      %sum = )" +
          sum + R"( %a, %b : !t
      scf.yield %b, %sum : !t, !t
    })")
      .str();
}

TEST(Foreign, LoopWhoseCarriesRotate) {
  check(getFibonacciLoop("arith.addf"), {8, 16, 24, 32, 40, 48});
}

TEST(Foreign, StableHloInsideFor) {
  check(getFibonacciLoop("stablehlo.add"), {8, 16, 24, 32, 40, 48});
}

TEST(Foreign, StableHloInsideWhileAndIf) {
  check(R"(
    %c0 = arith.constant 0 : index
    %limit = arith.constant 5.0 : f32
    %two = arith.constant 2.0 : f32
    %y, %last = scf.while (%a = %x) : (!t) -> (!t, f32) {
      %first = tensor.extract %a[%c0] : !t
      %goesOn = arith.cmpf olt, %first, %limit : f32
      scf.condition(%goesOn) %a, %first : !t, f32
    } do {
    ^bb0(%a: !t, %first: f32):
      %isSmall = arith.cmpf olt, %first, %two : f32
      %next = scf.if %isSmall -> !t {
        %0 = stablehlo.add %a, %a : !t
        scf.yield %0 : !t
      } else {
        %0 = arith.addf %a, %x : !t
        scf.yield %0 : !t
      }
      scf.yield %next : !t
    })",
        {5, 10, 15, 20, 25, 30});
}

TEST(Foreign, RefusesOtherDialectsByName) {
  std::string message = getRefusal(R"(
    %buffer = memref.alloc() : memref<6xf32>
    %y = arith.negf %x : !t)");
  EXPECT_NE(message.find("a handler created 'memref.alloc'"), std::string::npos) << message;
}

TEST(Foreign, AModelCannotHoldUpstreamOpsThatHaveNoTranslation) {
  auto library = tenon::compile({R"(
    func.func @main(%x: tensor<6xf32>) -> tensor<6xf32> {
      %0 = memref.alloc() : memref<6xf32>
      return %x : tensor<6xf32>
    })",
                                 "model.mlir"});
  ASSERT_FALSE(bool(library));
  EXPECT_NE(toString(library.takeError()).find("'memref.alloc' is not supported"),
            std::string::npos);
}
