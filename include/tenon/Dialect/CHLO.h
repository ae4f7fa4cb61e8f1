// The `chlo` dialect: ops that frameworks emit beside StableHLO, and that StableHLO can express.
#pragma once

#include "tenon/Dialect/StableHLO.h"

#include "tenon/Dialect/CHLO/Dialect.h.inc"
#include "tenon/Dialect/CHLO/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "tenon/Dialect/CHLO/Attributes.h.inc"
#define GET_OP_CLASSES
#include "tenon/Dialect/CHLO/Ops.h.inc"
