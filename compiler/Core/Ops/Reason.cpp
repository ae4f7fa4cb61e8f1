#include "Core/Ops/Reason.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;
using namespace tenon;

static StringRef describe(Reason::Topic topic) {
  switch (topic) {
  case Reason::Inlining:
    return "stores";
  case Reason::Merging:
    return "not fused";
  case Reason::Vectors:
    return "not vectorized";
  case Reason::Cuts:
    return "bounds tested per element";
  case Reason::Lanes:
    return "lane by lane";
  case Reason::Tasks:
    return "one task";
  case Reason::Tiles:
    return "not tiled";
  case Reason::Packing:
    return "not prepacked";
  case Reason::Winograd:
    return "not Winograd";
  case Reason::Sorting:
    return "general sort";
  }
  llvm_unreachable("unknown topic");
}

void Reason::report(KernelReport &kernel, StringRef subject, bool isSlow) const {
  auto known = find_if(kernel.reasons, [&](const auto &reason) { return reason.code == code; });
  KernelReport::Reason &entry =
      known != kernel.reasons.end()
          ? *known
          : kernel.reasons.emplace_back(describe(topic).str(), code.str(), text.str());
  entry.isSlow |= isSlow;
  if (!subject.empty() && !is_contained(entry.subjects, subject))
    entry.subjects.push_back(subject.str());
}
