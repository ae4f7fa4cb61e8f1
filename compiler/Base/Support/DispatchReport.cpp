#include "tenon/DispatchReport.h"

#include "llvm/Support/ErrorHandling.h"

using namespace tenon;

std::string Claimant::str() const {
  switch (kind) {
  case Kind::Handler:
    return "user handler";
  case Kind::Plugin:
    return "plug-in " + detail;
  case Kind::Kernel:
    return "kernel " + detail;
  case Kind::Shipped:
    return "shipped handler";
  case Kind::Builtin:
    return "compiler";
  case Kind::Decomposition:
    return "decomposition @" + detail;
  }
  llvm_unreachable("every kind is listed");
}
