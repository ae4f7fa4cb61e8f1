// The native kernels that a context's ops call. Ops hold only positions in this table.
#pragma once

#include "tenon/NativeKernel.h"

#include "mlir/IR/DialectInterface.h"

#include <mutex>

namespace tenon {

/// Those of runtime/native/builtins.c and runtime/devices/transfers.c, which have these positions
/// in every table.
enum class RuntimeKernel : int8_t {
  CountDraw = -8,
  RequireShape,
  DeviceId,
  Gather,
  Scatter,
  Route,
  Send,
  Receive
};

class KernelTable : public mlir::DialectInterface::Base<KernelTable> {
public:
  explicit KernelTable(mlir::Dialect *dialect) : Base(dialect) {}

  static KernelTable &get(mlir::MLIRContext *context);

  /// Returns the kernel's position. Equal kernels share one.
  int64_t add(const NativeKernel &kernel);
  /// Null if there is none. It lasts until the table next changes.
  const NativeKernel *find(int64_t position) const;
  /// Empties the table.
  std::vector<NativeKernel> take();

private:
  mutable std::mutex mutex;
  std::vector<NativeKernel> kernels;
};

} // namespace tenon
