// Why a right operand is packed in each call. Only fusion sees where the operand comes from, and
// only the scheduler whether it is packed, so the `Observer` keeps the one that applies.
#pragma once

#include "Core/Ops/Reason.h"

namespace tenon {

inline constexpr Reason kPackedEachCall{Reason::Packing, "packed-each-call",
                                        "the right operand is packed in each call; only a bound "
                                        "weight of enough columns is packed while compiling"};
inline constexpr Reason kComputedRhs{
    Reason::Packing, "computed-operand",
    "the program computes the right operand, so it is packed in each call"};

} // namespace tenon
