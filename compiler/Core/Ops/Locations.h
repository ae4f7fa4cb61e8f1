// What an op's location tells the user.
#pragma once

#include "mlir/IR/Location.h"
#include "llvm/ADT/SetVector.h"

namespace tenon {

/// Starts the name of the location around each op that stands for a composite.
inline constexpr llvm::StringLiteral kCompositePrefix = "composite ";

/// What a library calls a file: it holds none of the folders of the machine that built it.
llvm::StringRef removeFolders(llvm::StringRef file);

/// The parts of a location, innermost first. Fused and inlined ops have many of each.
struct Places {
  /// `source` is the name of the file that the program came from.
  Places(mlir::Location loc, llvm::StringRef source, bool keepFolders = true);

  /// The lines that follow a message: the composites and the origin, each after a line break.
  std::string getTrailer() const;

  /// All of it on one line.
  std::string str() const;

  /// "model.mlir:12:5", or only the file.
  std::string position;
  /// "train.py:40 (jit(step)/dot_general)", either half of that, or nothing.
  std::string origin;
  /// Such as "composite my.gelu".
  llvm::SmallSetVector<llvm::StringRef, 2> composites;
};

/// `loc`, fused with the names of the composites that `others` have and it lacks.
mlir::Location addCompositeNames(mlir::Location loc, llvm::ArrayRef<mlir::Location> others);

} // namespace tenon
