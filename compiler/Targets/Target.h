#pragma once

#include "Codegen/Processor.h"
#include "Core/Ops/Tuning.h"
#include "Core/Ops/WeightLayout.h"

#include <memory>
#include <string>
#include <vector>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace tenon {

struct KernelLog;
class TargetRegistry;

struct EmitOptions {
  /// Off, all code is scalar and in source order.
  bool optimize = true;
  /// See `CompileOptions::inexactConvolutions`.
  bool inexactConvolutions = false;
  /// If not null, is told the schedule of each kernel.
  KernelLog *log = nullptr;
};

/// All that the pipeline knows about the machine that it compiles for. Passes may outlive it.
class Target {
public:
  virtual ~Target() = default;

  /// Its name among the platforms of a JAX export.
  virtual llvm::StringRef getPlatform() const = 0;
  /// Its own handlers, which are asked after the user's and before the portable ones.
  virtual std::shared_ptr<const TargetRegistry> getRegistry() const = 0;
  virtual const Tuning &getTuning() const = 0;
  virtual WeightLayout getWeightLayout() const = 0;
  /// The processor that runs the entry, and that the library is linked for.
  virtual const Processor &getHost() const = 0;
  /// The object files and archives that its libraries are linked with, such as its runtime. Their
  /// bytes last as long as the process.
  virtual std::vector<llvm::StringRef> getLinkObjects() const = 0;
  /// Whatever can differ between two targets in one build of the compiler.
  virtual std::vector<std::string> getCacheKey() const = 0;

  /// Function passes that fit core ops to the machine. They may leave transposes for the peepholes
  /// to cancel.
  virtual void addRewritePasses(mlir::OpPassManager &pm) const = 0;
  /// Module passes that turn each kernel into a function.
  virtual void addEmitPasses(mlir::OpPassManager &pm, EmitOptions options) const = 0;
  /// Module passes that hand the kernels' parallel work to the runtime, once the entry has a frame.
  virtual void addTaskPasses(mlir::OpPassManager &pm) const = 0;
  /// Module passes that leave only arithmetic that LLVM turns into instructions, and calls to libm.
  virtual void addLowerPasses(mlir::OpPassManager &pm) const = 0;
};

} // namespace tenon
