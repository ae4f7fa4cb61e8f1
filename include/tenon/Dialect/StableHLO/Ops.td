// Every op family.

include "tenon/Dialect/StableHLO/Binary.td"
include "tenon/Dialect/StableHLO/Call.td"
include "tenon/Dialect/StableHLO/Communication.td"
include "tenon/Dialect/StableHLO/Contraction.td"
include "tenon/Dialect/StableHLO/Control.td"
include "tenon/Dialect/StableHLO/Dynamic.td"
include "tenon/Dialect/StableHLO/Indexing.td"
include "tenon/Dialect/StableHLO/Numerics.td"
include "tenon/Dialect/StableHLO/Reduction.td"
include "tenon/Dialect/StableHLO/Shape.td"
include "tenon/Dialect/StableHLO/Unary.td"
