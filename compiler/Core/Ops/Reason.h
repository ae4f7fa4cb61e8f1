// How fusion and the schedulers say why they decline. A reason is a constant, so giving one costs
// nothing unless `tenon inspect` listens.
#pragma once

#include "tenon/KernelReport.h"

#include "llvm/ADT/StringMap.h"

namespace tenon {

struct Reason {
  /// What is given up.
  enum Topic { Inlining, Merging, Vectors, Cuts, Lanes, Tasks, Tiles, Packing, Winograd, Sorting };

  Topic topic;
  llvm::StringLiteral code;
  /// For a user, in the words of the manual.
  llvm::StringLiteral text;

  /// Adds this to the reasons of `kernel`, where each appears once, with all its subjects.
  void report(KernelReport &kernel, llvm::StringRef subject = {}, bool isSlow = false) const;
};

/// What the phases have decided about each kernel, by its name.
struct KernelLog {
  /// The file that the program came from.
  std::string source;
  llvm::StringMap<KernelReport> kernels;
};

} // namespace tenon
