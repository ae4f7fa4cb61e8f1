#include "Codegen/Processor.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/AArch64TargetParser.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/Triple.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace llvm;
using namespace tenon;

static bool isX86Model(StringRef cpu) {
  return X86::parseArchX86(cpu, /*Only64Bit=*/true) != X86::CK_None;
}

static StringMap<bool> getX86Features(StringRef cpu) {
  SmallVector<StringRef> names;
  X86::getFeaturesForCPU(cpu, names);
  StringMap<bool> features;
  for (StringRef name : names)
    X86::updateImpliedFeatures(name, features[name] = true, features);
  return features;
}

static Processor describeX86(StringRef cpu, const StringMap<bool> &has) {
  SmallVector<std::string> features = {"+sse2"};
#define TENON_FEATURE(name, ...)                                                                   \
  if (has.lookup(name))                                                                            \
    features.push_back("+" name);
#include "runtime/cpu/x86_64.def"

  Processor target;
  target.triple = "x86_64-unknown-linux-gnu";
  target.cpu = cpu;
  target.features = join(features, ",");
  target.hasFma = has.lookup("fma");
  if (has.lookup("avx512vl") && has.lookup("avx512bw") && has.lookup("avx512dq")) {
    target.vectorBytes = 64;
    target.vectorRegisters = 32;
  } else if (has.lookup("avx2")) {
    target.vectorBytes = 32;
  }
  return target;
}

static Expected<Processor> getX86(StringRef cpu) {
  if (cpu.empty() || cpu == "native") {
    // In a virtual machine, each question to the processor is a trap.
    static const Processor host = describeX86(sys::getHostCPUName(), sys::getHostCPUFeatures());
    return host;
  }
  if (isX86Model(cpu))
    return describeX86(cpu, getX86Features(cpu));
  if (cpu != "generic" && AArch64::parseCpu(cpu))
    return createStringError("'" + cpu +
                             "' is an AArch64 CPU; give the target aarch64-linux-gnu too");
  return createStringError("unknown CPU '" + cpu +
                           "'; expected native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4 or "
                           "LLVM's name for an x86-64 model, such as znver4");
}

static Expected<Processor> getAArch64(StringRef cpu) {
  std::optional<AArch64::CpuInfo> model = AArch64::parseCpu(cpu.empty() ? "generic" : cpu);
  if (!model)
    return createStringError("unknown AArch64 CPU '" + cpu +
                             "'; expected generic or LLVM's name for a model, such as cortex-a76 "
                             "or neoverse-v2");
  AArch64::ExtensionSet extensions;
  extensions.addCPUDefaults(*model);
  std::vector<StringRef> has;
  extensions.toLLVMFeatureList(has);

  SmallVector<std::string> features = {"+neon"};
#define TENON_FEATURE(name, ...)                                                                   \
  if (is_contained(has, "+" name))                                                                 \
    features.push_back("+" name);
#include "runtime/cpu/aarch64.def"

  return Processor{.triple = "aarch64-unknown-linux-gnu",
                   .cpu = model->Name.str(),
                   .features = join(features, ","),
                   .vectorBytes = 16,
                   .vectorRegisters = 32,
                   .hasFma = true};
}

Expected<Processor> Processor::get(StringRef cpu, StringRef triple) {
  if (triple.empty())
    return getX86(cpu);
  Triple system(Triple::normalize(triple));
  if (system.isOSLinux() && system.getEnvironment() == Triple::GNU) {
    if (system.getArchName() == "x86_64")
      return getX86(cpu);
    if (system.getArchName() == "aarch64")
      return getAArch64(cpu);
  }
  return createStringError("unknown target '" + triple +
                           "'; expected x86_64-linux-gnu or aarch64-linux-gnu");
}

bool Processor::has(StringRef feature) const {
  return is_contained(split(features, ','), ("+" + feature).str());
}

bool Processor::convertsHalves() const { return has("f16c") || isAArch64(); }
