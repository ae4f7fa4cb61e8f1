#include "Targets/Cpu/Contraction/Traits.h"

#include "Codegen/Processor.h"

#include <cstdlib>

namespace tenon::contraction {

static bool isAmd(const Processor &target) { return target.cpu.starts_with("znver"); }

int64_t getFirstLevelBytes(const Processor &target) {
  // It grew with Ice Lake and with Zen 5, as these instruction sets came.
  bool isLarge = target.has("avxvnni") || (target.has("avx512vbmi") && !isAmd(target));
  return isLarge ? 48 << 10 : 32 << 10;
}

bool gainsByBf16Dots(const Processor &target) {
  // Intel's takes twice as long as two multiply-adds.
  return target.has("avx512bf16") && target.vectorBytes == 64 && isAmd(target);
}

bool emulatesDots() { return std::getenv("TENON_EMULATE_DOTS") != nullptr; }

} // namespace tenon::contraction
