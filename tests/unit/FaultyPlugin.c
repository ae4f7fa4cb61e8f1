// A plug-in's entry point with the fault FAULT, written in C because that builds at once.
#include "tenon/Version.h"

#include "llvm/Config/llvm-config.h"

#include <stdbool.h>
#include <stdint.h>

#define NO_SYMBOL 1
#define API 2
#define TENON 3
#define LLVM 4
#define REGISTRATION 5

bool registerHandlers(void *registry) { return FAULT != REGISTRATION; }

#if FAULT != NO_SYMBOL
const struct {
  uint32_t apiVersion;
  const char *tenonVersion, *llvmVersion;
  bool (*registerHandlers)(void *);
} tenonPluginInfo = {FAULT == API ? 99 : 1, FAULT == TENON ? "0.0.1" : TENON_VERSION_STRING,
                     FAULT == LLVM ? "17.0.6" : LLVM_VERSION_STRING, registerHandlers};
#endif
