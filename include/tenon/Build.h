// Compiles programs to files for use elsewhere.
#pragma once

#include "tenon/Compiler.h"

namespace tenon {

/// A program that becomes one function of a library.
struct BuildSource {
  /// The function's name, a C identifier. It may be empty if there is no other source, which keeps
  /// the name that the function has in its program.
  std::string name;
  /// What `Module::parse` reads.
  llvm::MemoryBufferRef source;
  CallingConvention convention;
};

struct BuildOptions {
  /// Whether the weights go beside the library, in a file with the extension `.weights`.
  bool sideFile = false;
  /// What a program that links a shared library looks for when it starts. By default that is
  /// `$ORIGIN/model.so`, beside the program, or for a name like `libmodel.so` just that name.
  std::string soname;
};

/// Writes one library to `path`, static if that ends in `.a`, and its C header beside it. Equal
/// constants are stored once. The library need not be able to run on this machine. `options` apply
/// to each source, and their report gets only the remarks and warnings. No file is replaced until
/// all are written.
llvm::Error build(llvm::ArrayRef<BuildSource> sources, llvm::StringRef path,
                  const CompileOptions &options = {}, const BuildOptions &how = {});

} // namespace tenon
