// What the compiler decided about each kernel, and why it did no better.
// docs/guide/diagnose.md explains the words.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tenon {

struct KernelReport {
  /// How a matrix product or a convolution is cut. Sizes count elements.
  struct Product {
    /// The results that are held in registers.
    int64_t tileRows = 1, tileColumns = 1;
    /// What is held in the cache.
    int64_t rowBlock = 1, columnBlock = 1, depthBlock = 1;
    /// The tasks that share each sum.
    int64_t depthParts = 1;
    /// "in_place" or "packed", which is a copy in each call. `rhs` may also be "streamed", or
    /// "prepacked" while compiling.
    std::string lhs, rhs;
    /// Whether the operands have changed places, so that `lhs` is the program's right operand.
    bool isTransposed = false;

    bool operator==(const Product &) const = default;
  };

  /// Why something faster was not done.
  struct Reason {
    /// What was given up, such as "not fused".
    std::string topic;
    /// A name for programs, such as "too-many-reads".
    std::string code;
    std::string text;
    /// The kernels that this one reads and was not fused with, or the ops that it stores.
    std::vector<std::string> subjects;
    /// Whether the kernel takes several times as long for it.
    bool isSlow = false;
  };

  /// As in profiles and dumps, such as "loop.3".
  std::string name;
  /// Such as "loop".
  std::string kind;
  /// Such as "(8xf32, 8xf32) -> (8xf32)".
  std::string signature;
  /// The lines of the source that its first launch comes from.
  std::string origin;
  /// The places in the program that launch it. One inside a loop counts once.
  int64_t sites = 0;
  /// For one launch, as a profile counts them. None with dynamic dimensions.
  std::optional<double> operations, bytes;

  /// The elements that one step takes, which may fill several registers. 1 is scalar code.
  int64_t vectorWidth = 1;
  /// The most pieces that threads can share at once. None if that depends on dynamic dimensions.
  std::optional<int64_t> tasks = 1;
  /// The loads and stores in its code that move a vector one lane at a time, and their estimated
  /// share, from 0 to 1, of the elements that it moves. Those at the edges of loops are left out.
  int64_t laneLoads = 0, laneStores = 0;
  double laneShare = 0;
  /// The methods that it uses, such as "radix-sort".
  std::vector<std::string> schedules;
  std::vector<Product> products;
  std::vector<Reason> reasons;

  bool isSlow() const;
};

} // namespace tenon
