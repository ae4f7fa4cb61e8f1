// A plug-in is a shared library of handlers. docs/extend/plugins.md shows how to build one.
#pragma once

#include "tenon/TargetRegistry.h"
#include "tenon/Version.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/Error.h"

#ifndef NDEBUG
#error "MLIR's classes need NDEBUG here, as in libTenon. Linking to Tenon::Tenon defines it."
#endif

namespace tenon {

/// Changes with the layout of `PluginInfo`.
inline constexpr uint32_t kPluginApiVersion = 1;

/// A plug-in shares C++ classes with Tenon and MLIR, so all three versions must match exactly.
struct PluginInfo {
  /// Comes first in every version.
  uint32_t apiVersion = kPluginApiVersion;
  const char *tenonVersion = TENON_VERSION_STRING;
  const char *llvmVersion = LLVM_VERSION_STRING;
  /// Called with an empty registry each time that the plug-in is asked for.
  mlir::LogicalResult (*registerHandlers)(TargetRegistry &) = nullptr;
};

/// The handlers of the plug-in at `path`, which stays loaded until the process ends.
llvm::Expected<TargetRegistry> loadPlugin(llvm::StringRef path);

} // namespace tenon

/// Makes a library a plug-in. Use it once, outside any namespace, with a function of the type of
/// `PluginInfo::registerHandlers`.
#define TENON_PLUGIN(function)                                                                     \
  extern "C" __attribute__((visibility("default")))                                                \
  const ::tenon::PluginInfo tenonPluginInfo = {.registerHandlers = (function)}
