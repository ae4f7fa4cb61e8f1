// As much of Shardy's `sdy` dialect as it takes to read JAX's programs.
#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "tenon/Dialect/Sdy/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tenon/Dialect/Sdy/Attributes.h.inc"
#define GET_OP_CLASSES
#include "tenon/Dialect/Sdy/Ops.h.inc"
