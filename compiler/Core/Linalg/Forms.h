// The upstream form of each family of ops. Each function returns signless results.
#pragma once

#include "Core/Linalg/Builder.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon::to_linalg {

// Elements.cpp: every result element is computed by itself.
mlir::Value buildConstant(Builder &b, stablehlo::ConstantOp op);
mlir::Value buildIota(Builder &b, stablehlo::IotaOp op);
mlir::Value buildElementOp(Builder &b, mlir::Operation *op);
mlir::Value buildMovement(Builder &b, mlir::Operation *op);
mlir::Value buildUpdateSlice(Builder &b, stablehlo::DynamicUpdateSliceOp op);
mlir::Value buildReinterpretation(Builder &b, ReshapeOp op);
mlir::Value buildDft(Builder &b, DftOp op);

// Named.cpp: a named op where one fits, and otherwise a `linalg.generic`.
Values buildReduce(Builder &b, stablehlo::ReduceOp op);
Values buildReduceWindow(Builder &b, stablehlo::ReduceWindowOp op);
mlir::Value buildDot(Builder &b, stablehlo::DotGeneralOp op);
mlir::Value buildConvolution(Builder &b, stablehlo::ConvolutionOp op);

// Loops.cpp: each step depends on those before it, which linalg cannot say.
Values buildScatter(Builder &b, stablehlo::ScatterOp op);
mlir::Value buildSelectAndScatter(Builder &b, stablehlo::SelectAndScatterOp op);
mlir::Value buildScan(Builder &b, ScanOp op);
Values buildSort(Builder &b, stablehlo::SortOp op);

} // namespace tenon::to_linalg
