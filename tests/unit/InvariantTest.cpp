#include "Core/Ops/Invariant.h"

#include "Driver/ProgramContext.h"

#include <gtest/gtest.h>

using namespace tenon;

TEST(Invariant, ABrokenOneIsALocatedErrorThatEndsOnlyItsOwnCompilation) {
  ProgramContext program("model.mlir");
  auto check = [&](std::optional<int> stride) {
    return llvm::toString(program.run([&] {
      mlir::Location loc = mlir::FileLineColLoc::get(&program.context, "model.mlir", 12, 5);
      return mlir::success(ensure(stride, loc, "a stride") == 3);
    }));
  };
  EXPECT_EQ(check(3), "");
  std::string message = check(std::nullopt);
  EXPECT_TRUE(message.starts_with(
      "model.mlir:12:5: internal error: Tenon expected a stride (InvariantTest.cpp:"))
      << message;
  EXPECT_EQ(check(3), "model.mlir: compiling was cut short earlier; read the program again");
}
