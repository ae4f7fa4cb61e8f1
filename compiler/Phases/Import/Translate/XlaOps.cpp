// What XLA's own passes leave in a program: Shardy's ops beyond JAX's, and a few of MHLO's.
#include "Phases/Import/Translate/Mhlo.h"
#include "Phases/Import/Translate/Translator.h"
#include "tenon/Dialect/CHLO.h"
#include "tenon/Dialect/Sdy.h"

using namespace mlir;

namespace tenon {

/// Shardy's collectives take and give whole tensors, and change only where the parts lie.
static Value reshard(Translator &b) {
  Value whole = b.getOperand(0);
  return b.create<sdy::ReshardOp>(whole.getType(), whole,
                                  b.op->getAttrOfType<sdy::TensorShardingAttr>("out_sharding"));
}

static Value takeLargest(Translator &b) {
  auto op = cast<mhlo::TopKOp>(b.op);
  if (!op.getLargest())
    return b.fail("for the smallest elements");
  NamedAttribute k("k", op.getKAttr());
  return b.create<chlo::TopKOp>(TypeRange(op->getResultTypes()), op->getOperands(), ArrayRef(k))
      ->getResult(0);
}

void addXlaOps(Translations &table) {
  table["sdy.constant"] = translateConstant;
  for (StringRef name : {"sdy.all_gather", "sdy.all_reduce", "sdy.all_slice", "sdy.all_to_all",
                         "sdy.collective_permute", "sdy.reduce_scatter",
                         "sdy.replicated_to_unreduced", "sdy.sharded_to_unreduced"})
    table[name] = reshard;
  for (StringRef name :
       {"sdy.data_flow_edge", "sdy.func_data_flow_edge", "sdy.propagation_barrier", "mhlo.copy"})
    table[name] = [](Translator &b) { return b.getOperand(0); };
  for (std::string name : {"acos", "acosh", "asin", "asinh", "atanh", "cosh", "erf", "sinh"})
    table["mhlo." + name] = [name](Translator &b) {
      return b.apply("chlo." + name, b.op->getOperands());
    };
  table["mhlo.topk"] = takeLargest;
}

} // namespace tenon
