#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "Dialect/Tenon/Dialect.h.inc"
#include "Dialect/Tenon/Enums.h.inc"

#define GET_OP_CLASSES
#include "Dialect/Tenon/Ops.h.inc"
