#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

#include "Phases/Import/Translate/MhloDialect.h.inc"

#define GET_OP_CLASSES
#include "Phases/Import/Translate/Mhlo.h.inc"
