// What the adapters learn of a program, and of its types.
#include "Base/Arrays/Array.h"
#include "tenon/Compiler.h"
#include "tenon/Dialect/StableHLO.h"
#include "tenon/ElementType.h"
#include "tenon/NamedOpView.h"
#include "tenon/TargetRegistry.h"

#include "mlir/AsmParser/AsmParser.h"
#include "xla/ffi/api/c_api.h"
#include "llvm/Support/ScopedPrinter.h"

#include <gtest/gtest.h>

using namespace tenon;
using Numbers = std::vector<int64_t>;

static Module parse(llvm::StringRef text) {
  return llvm::cantFail(Module::parse({text, "model.mlir"}));
}

static constexpr llvm::StringLiteral kSharded = R"(
  module @step {
    sdy.mesh @mesh = <["a"=2, "b"=2]>
    func.func @main(%t: !stablehlo.token,
                    %x: tensor<4x6xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"b"}, {}]>,
                                         jax.buffer_donor = true},
                    %y: tensor<f32> {mhlo.memory_kind = "pinned_host"})
        -> (tensor<6x4xf32>, !stablehlo.token) {
      %0 = stablehlo.transpose %x, dims = [1, 0] : (tensor<4x6xf32>) -> tensor<6x4xf32>
      return %0, %t : tensor<6x4xf32>, !stablehlo.token
    }
  })";

static constexpr llvm::StringLiteral kNamed = R"(
  !t = tensor<2xf32>
  func.func private @plain(%n: tensor<i32> {jax.global_constant = "n"}, %p: tuple<!t, !t>) -> !t {
    %0 = stablehlo.get_tuple_element %p[0] : (tuple<!t, !t>) -> !t
    return %0 : !t
  }
  func.func private @dead() {
    stablehlo.custom_call @not_python_cpu_callback() {mhlo.backend_config = {index = 9 : ui64}}
        : () -> ()
    stablehlo.custom_call @xla_ffi_python_cpu_callback() {mhlo.backend_config = {index = 2 : ui64}}
        : () -> ()
    stablehlo.custom_call @xla_ffi_python_cpu_callback() {mhlo.backend_config = {index = 0 : ui64}}
        : () -> ()
    return
  }
  func.func @main(%n: tensor<i32>, %p: tuple<!t, !t>) -> !t {
    %0 = stablehlo.composite "my.op" %n, %p {decomposition = @plain, version = 3 : i32,
        composite_attributes = {scale = 2}} : (tensor<i32>, tuple<!t, !t>) -> !t
    return %0 : !t
  })";

TEST(Signature, HasTokensDonationsAndMemoryKinds) {
  Module module = parse(kSharded);
  Signature signature = llvm::cantFail(module.signature());
  EXPECT_EQ(signature.moduleName, "step");
  ASSERT_EQ(signature.argumentPorts.size(), 3u);
  const Signature::Port &x = signature.argumentPorts[1], &y = signature.argumentPorts[2];
  EXPECT_EQ(signature.argumentPorts[0].array, std::nullopt);
  EXPECT_EQ(x.array, 0u);
  EXPECT_EQ(y.array, 1u);
  EXPECT_TRUE(x.isDonated);
  EXPECT_FALSE(y.isDonated);
  EXPECT_EQ(y.memoryKind, "pinned_host");
  EXPECT_TRUE(x.sharding.tiles.empty());
}

TEST(Signature, HasDeclaredAndInheritedShardings) {
  Module module = parse(kSharded);
  Signature signature = llvm::cantFail(module.signature({}, /*devices=*/4));
  EXPECT_EQ(signature.argumentPorts[1].sharding.counts, (Numbers{2, 1}));
  EXPECT_EQ(signature.argumentPorts[1].sharding.tiles, (Numbers{0, 1, 0, 1}));
  EXPECT_TRUE(signature.argumentPorts[2].sharding.tiles.empty());
  EXPECT_EQ(signature.resultPorts[0].sharding.counts, (Numbers{1, 2}));
  std::string error = toString(module.signature({}, /*devices=*/3).takeError());
  EXPECT_TRUE(llvm::StringRef(error).contains("evenly among 3 devices")) << error;
}

TEST(Signature, HasEachNamedOpOnce) {
  Module module = parse(kNamed);
  Signature signature = llvm::cantFail(module.signature());
  EXPECT_EQ(signature.namedOps,
            (std::vector<Signature::Op>{
                {"my.op", 3}, {"not_python_cpu_callback"}, {"xla_ffi_python_cpu_callback"}}));
  EXPECT_EQ(signature.callbackCount, 3u);
}

TEST(NamedOpView, HasTheLeavesOfTheDataOperands) {
  std::string seen;
  TargetRegistry registry;
  auto look = [&](stablehlo::CompositeOp op, mlir::PatternRewriter &rewriter) {
    NamedOpView view(op);
    llvm::raw_string_ostream out(seen);
    out << view.name << "@" << view.version << view.attributes << view.operands.size() << " ";
    llvm::interleaveComma(view.operandLeaves, out);
    return rewriter.notifyMatchFailure(op, "it only looks");
  };
  ASSERT_TRUE(succeeded(registry.addComposite("my.op", 3, look)));
  EXPECT_EQ(toString(parse(kNamed).compile({.registry = &registry}).takeError()), "");
  EXPECT_EQ(seen, "my.op@3{scale = 2 : i64}1 tensor<2xf32>, tensor<2xf32>");
}

TEST(Module, HasItsNewNameInMessages) {
  Module module = parse(kSharded);
  module.rename("<step>");
  std::string error = toString(module.compile({.function = "missing"}).takeError());
  EXPECT_TRUE(error.starts_with("<step>: ")) << error;
}

TEST(Elements, AreFoundByTheirTypes) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  auto find = [&](llvm::StringRef name) { return findElement(mlir::parseType(name, &context)); };
  for (int number = 0; number <= TENON_COMPLEX_F64; ++number)
    EXPECT_EQ(find(getElementName(tenon_element(number))), number);
  EXPECT_EQ(find("si8"), TENON_I8);
  for (const char *name : {"ui1", "i3", "index", "tf32", "f80", "complex<f16>", "complex<i32>"})
    EXPECT_EQ(find(name), std::nullopt) << name;
}

TEST(Elements, HaveFfiTypesIfTheyFillWholeBytes) {
  EXPECT_EQ(getElementFfiType(TENON_BOOL), XLA_FFI_DataType_PRED);
  for (int number = 0; number <= TENON_COMPLEX_F64; ++number) {
    auto element = tenon_element(number);
    bool isWhole = element == TENON_BOOL || Format(element).bits % 8 == 0;
    EXPECT_EQ(findFfiElement(getElementFfiType(element)),
              isWhole ? std::optional(element) : std::nullopt)
        << number;
  }
  EXPECT_EQ(findFfiElement(XLA_FFI_DataType_C64), TENON_COMPLEX_F32);
  EXPECT_EQ(findFfiElement(XLA_FFI_DataType_TOKEN), std::nullopt);
  EXPECT_EQ(findFfiElement(XLA_FFI_DataType_INVALID), std::nullopt);
}
