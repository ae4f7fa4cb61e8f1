#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/IRDL/IR/IRDL.h"

#include "Phases/Rules/Matching/Dialect.h.inc"

#define GET_OP_CLASSES
#include "Phases/Rules/Matching/Constraints.h.inc"
