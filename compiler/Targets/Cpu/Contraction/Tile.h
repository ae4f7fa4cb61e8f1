#pragma once

#include "Targets/Cpu/Contraction/Schedule.h"

namespace tenon::contraction {

/// The most steps in depth that a tile's registers take in before they are added to memory.
constexpr int64_t kMaxRun = 256;

/// A rectangle of sums that stays in registers over one block of the depth.
struct Tile {
  /// Reads an operand at a row or column of the tile, and at the depth `segment + step` of the
  /// block, where `segment` is the start of one of the schedule's segments.
  using Reader =
      llvm::function_ref<mlir::Value(const Index &member, const Index &segment, const Index &step)>;

  int64_t rows;
  int64_t columns;
  Span depth;
  Reader lhs;
  Reader rhs;

  /// The sums' place in memory: the offset of the first, and the distance between rows.
  mlir::Value sums;
  Index offset;
  int64_t pitch;
  /// How many blocks have already been added to that memory.
  Index earlierBlocks;

  /// If given, what the sums of some columns start from in every row, in place of zero.
  llvm::function_ref<mlir::Value(const Index &columns)> start = nullptr;
  /// If given, runs before each of the schedule's pieces of the depth.
  llvm::function_ref<void(const Index &piece)> beforePiece = nullptr;
};

void emitTile(const Product &product, const Schedule &schedule, const Tile &tile);

} // namespace tenon::contraction
