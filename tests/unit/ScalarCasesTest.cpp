// Keeps the lit test of the scalar pass complete.
#include "Driver/Registration.h"
#include "tenon/Conversion/ScalarsToArith.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

using namespace mlir;

TEST(ScalarCases, EveryMappedOpHasOne) {
  DialectRegistry registry;
  tenon::registerDialects(registry);
  MLIRContext context(registry);
  auto cases = parseSourceFile<ModuleOp>(TENON_SCALAR_CASES, &context);
  ASSERT_TRUE(cases);
  // A terminator is no element op; stablehlo-scalars-to-arith.mlir has its cases.
  DenseSet<OperationName> tested = {OperationName("stablehlo.return", &context)};
  cases->walk([&](Operation *op) { tested.insert(op->getName()); });

  TypeConverter converter;
  RewritePatternSet patterns(&context);
  tenon::populateScalarHloToArithConversionPatterns(&context, converter, &patterns);
  ASSERT_FALSE(patterns.getNativePatterns().empty());
  for (const auto &pattern : patterns.getNativePatterns()) {
    std::optional<OperationName> name = pattern->getRootKind();
    if (!name)
      FAIL() << "a pattern matches any op";
    EXPECT_TRUE(tested.contains(*name))
        << name->getStringRef().str() << " has no case in " TENON_SCALAR_CASES;
  }
}
