// The limits that docs/reference/support.md states.
#pragma once

#include <cstdint>

namespace tenon {

constexpr int64_t kMaxRank = 32;
constexpr int64_t kMaxTensorBytes = int64_t(1) << 46;
/// Counted after inlining.
constexpr int64_t kMaxOperations = 5'000'000;
/// The depth of regions within regions, after inlining.
constexpr int64_t kMaxNesting = 200;
/// The depth of anything in a file: brackets, regions, attributes and types.
constexpr unsigned kMaxSourceNesting = 1000;
constexpr unsigned kMaxIntegerBits = 128;
/// The elements of an attribute other than a constant's value. A splat can claim any number.
constexpr int64_t kMaxListLength = 1 << 16;

/// The size of one attribute or type, with all that it refers to written out. Shared parts let it
/// grow exponentially with the file.
constexpr uint64_t getMaxExpansion(uint64_t fileBytes) { return (1 << 20) + 16 * fileBytes; }

} // namespace tenon
