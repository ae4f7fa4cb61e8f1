#include "tenon/Plugin.h"

#include "runtime/native/process.h"

#include "llvm/Support/FileSystem.h"

#include <dlfcn.h>

using namespace llvm;

Expected<tenon::TargetRegistry> tenon::loadPlugin(StringRef path) {
  auto refuse = [&](const Twine &why) {
    return createStringError("cannot load the plug-in " + path + ": " + why);
  };
  // dlopen would search the system's folders for a name with no slash.
  SmallString<128> file;
  if (std::error_code error = sys::fs::real_path(path, file))
    return refuse(error.message());
  // It is never closed: handlers, and whatever they put into a context, are its code.
  void *library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return refuse(dlerror());
  if (const tenon_process *process = tenon_get_process();
      process && process->has_changed(library, file.c_str()))
    return refuse("it has changed since this process loaded it; start a new process");

  const auto *info = static_cast<const PluginInfo *>(dlsym(library, "tenonPluginInfo"));
  if (!info)
    return refuse("it has no symbol 'tenonPluginInfo'; define one with TENON_PLUGIN from "
                  "tenon/Plugin.h, or give an XLA FFI handler as a kernel");
  if (info->apiVersion != kPluginApiVersion)
    return refuse("it has version " + Twine(info->apiVersion) + " of the plug-in interface; " +
                  "expected version " + Twine(kPluginApiVersion) + ", so build it again");
  if (StringRef(info->tenonVersion) != TENON_VERSION_STRING ||
      StringRef(info->llvmVersion) != LLVM_VERSION_STRING)
    return refuse("it was built for Tenon " + Twine(info->tenonVersion) + " with LLVM " +
                  info->llvmVersion +
                  "; expected Tenon " TENON_VERSION_STRING " with LLVM " LLVM_VERSION_STRING
                  ", so build it again");

  TargetRegistry registry;
  if (failed(info->registerHandlers(registry)))
    return refuse("it failed to register its handlers; each needs a name, and a key of its own");
  return registry;
}
