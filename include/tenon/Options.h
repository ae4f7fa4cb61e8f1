// What a caller chooses about a compilation.
#pragma once

#include "tenon/DispatchReport.h"
#include "tenon/Library.h"
#include "tenon/NativeKernel.h"

#include <functional>

namespace tenon {

class TargetRegistry;

/// A Transform script, as docs/extend/rules.md describes it.
struct RulesFile {
  /// What messages call it.
  std::string name;
  std::string text;
};

/// An array that fixes the argument of its name, as docs/guide/weights.md describes.
struct Weight {
  std::string name;
  /// The data must stay unchanged while the program is being compiled.
  Argument value;
  /// If not empty, what it is instead of an array that Tenon can read, such as "an array of
  /// float128". That is an error only if an argument takes it.
  std::string foreignType;
};

struct CompileOptions {
  /// The function that becomes the library's entry point. Empty for `main`, or the only public one.
  std::string function;
  /// The position of the CPU among the platforms of an export that does not name them.
  std::optional<unsigned> platformIndex;
  /// If given, the library is for arguments of just these shapes, and every shape that follows from
  /// them is static. Otherwise it serves every size of a `?`, which not all ops allow. Their data
  /// is not read.
  std::optional<llvm::ArrayRef<Argument>> arguments;
  /// False for plain, unfused, scalar code.
  bool optimize = true;
  /// Allows Winograd's F(4x4, 3x3), whose sums are inexact and which spreads a NaN or an outlier
  /// over a square of outputs; see docs/internals/codegen.md.
  bool inexactConvolutions = false;
  /// LLVM's name for the processor to compile for. Empty for this machine's.
  std::string cpu;
  /// The system to compile for, such as "aarch64-linux-gnu". Empty for this machine's.
  std::string target;
  /// If not empty, the folder that receives the program after each phase.
  std::string dumpFolder;
  /// False to neither read nor fill the cache on disk, which docs/guide/diagnose.md describes.
  bool cache = true;
  /// Applied to the program in order, before its composites and custom calls are offered.
  std::vector<RulesFile> rules;
  /// Lets the rules use ops that nothing checks, as if they were native code.
  bool trustRules = false;
  /// Paths of .safetensors and .npz files. The arguments that they and `weights` name become
  /// constants, and leave the signature.
  std::vector<std::string> weightFiles;
  std::vector<Weight> weights;

  // These three claim composites and custom calls ahead of the shipped handlers. It is an error if
  // two of them claim the same op.

  /// The caller's own handlers, or null.
  const TargetRegistry *registry = nullptr;
  /// Paths of plug-ins; see tenon/Plugin.h.
  std::vector<std::string> plugins;
  /// One without a version claims the custom call of its name, and composites of every version.
  std::vector<NativeKernelSpec> kernels;

  /// If not null, receives the report, even when compiling fails.
  DispatchReport *report = nullptr;
  /// If not null, is told the current phase again and again, on any thread but never on two at
  /// once. Returning false ends the compilation with an error.
  std::function<bool(llvm::StringRef phase)> onProgress;
};

} // namespace tenon
