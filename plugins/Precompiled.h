// What most handlers need. Files still include what they use.
#pragma once

#include "tenon/Dialect/CHLO.h"
#include "tenon/TargetRegistry.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"
