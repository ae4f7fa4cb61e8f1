// What the Transform ops and their interpreter need. Files still include what they use.
#pragma once

#include "Precompiled/Upstream.h"

#include "tenon/Dialect/StableHLO.h"

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/Dialect/Transform/Interfaces/MatchInterfaces.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
