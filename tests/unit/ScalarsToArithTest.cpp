#include "tenon/Conversion/ScalarsToArith.h"
#include "Driver/Registration.h"

#include "Core/Scalar/Passes.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

using namespace mlir;

namespace {

constexpr char kProgram[] = R"(
  func.func @f(%a: tensor<ui32>) -> tensor<ui32> {
    %0 = stablehlo.add %a, %a : tensor<ui32>
    %1 = stablehlo.multiply %0, %a : tensor<ui32>
    stablehlo.return %1 : tensor<ui32>
  })";

class ScalarsToArith : public testing::Test {
protected:
  ScalarsToArith() {
    DialectRegistry registry;
    tenon::registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadAllAvailableDialects();
    tenon::addScalarTypeConversions(converter);
  }

  void populate(std::function<bool(Operation *)> filter) {
    tenon::populateScalarHloToArithConversionPatterns(&context, converter, &patterns,
                                                      std::move(filter));
  }

  void convert() {
    module = parseSourceString<ModuleOp>(kProgram, &context);
    ConversionTarget target(context);
    target.addLegalDialect("arith", "func", "tensor");
    ASSERT_TRUE(succeeded(applyPartialConversion(*module, target, std::move(patterns))));
    ASSERT_TRUE(succeeded(verify(*module)));
  }

  int count(StringRef name) {
    int found = 0;
    module->walk([&](Operation *op) { found += op->getName().getStringRef() == name; });
    return found;
  }

  MLIRContext context;
  TypeConverter converter;
  RewritePatternSet patterns{&context};
  OwningOpRef<ModuleOp> module;
};

TEST_F(ScalarsToArith, ConvertsEverythingWithoutAFilter) {
  populate(nullptr);
  convert();
  EXPECT_EQ(count("arith.addi"), 1);
  EXPECT_EQ(count("arith.muli"), 1);
  EXPECT_EQ(count("func.return"), 1);
}

TEST_F(ScalarsToArith, OwnsItsFilter) {
  auto name = std::make_shared<std::string>("stablehlo.add");
  std::weak_ptr<std::string> watcher = name;
  populate(
      [name = std::move(name)](Operation *op) { return op->getName().getStringRef() == *name; });
  ASSERT_FALSE(watcher.expired());
  convert();
  EXPECT_EQ(count("arith.addi"), 1);
  EXPECT_EQ(count("stablehlo.multiply"), 1);
}

TEST_F(ScalarsToArith, DoesNotFilterTheReturn) {
  populate([](Operation *) { return false; });
  convert();
  EXPECT_EQ(count("stablehlo.add"), 1);
  EXPECT_EQ(count("func.return"), 1);
}

TEST_F(ScalarsToArith, LeavesUnsignedOpsThatTheConverterKeepsUnsigned) {
  converter.addConversion([](Type type) { return type; });
  populate(nullptr);
  convert();
  EXPECT_EQ(count("stablehlo.add"), 1);
}

} // namespace
