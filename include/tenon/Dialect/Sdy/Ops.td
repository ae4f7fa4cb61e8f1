// The ops that JAX emits.

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "tenon/Dialect/Sdy/Attributes.td"

class Sdy_Op<string mnemonic, string text, list<Trait> traits = []>
    : Op<Sdy_Dialect, mnemonic, traits> {
  let summary = text;
}

def Sdy_MeshOp : Sdy_Op<"mesh", "Names a grid of devices", [Symbol]> {
  let arguments = (ins SymbolNameAttr:$sym_name, Sdy_Mesh:$mesh);
  let assemblyFormat = "$sym_name `=` $mesh attr-dict";
}

class Sdy_IdentityOp<string mnemonic, string text>
    : Sdy_Op<mnemonic, text, [Pure, AllTypesMatch<["input", "result"]>]> {
  let arguments = (ins AnyType:$input, Sdy_TensorSharding:$sharding);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$input $sharding attr-dict `:` type($result)";
}

def Sdy_ShardingConstraintOp
    : Sdy_IdentityOp<"sharding_constraint", "Returns its operand, and asks for a sharding">;
def Sdy_ReshardOp : Sdy_IdentityOp<"reshard", "Returns its operand in another sharding">;

def Sdy_ShardingGroupOp : Sdy_Op<"sharding_group", "Asks that a group's values be sharded alike"> {
  let arguments = (ins AnyRankedTensor:$input, I64Attr:$group_id);
  let assemblyFormat = "$input `group_id` `` `=` `` $group_id attr-dict `:` type($input)";
}

def Sdy_ManualComputationOp : Sdy_Op<"manual_computation", "Runs the body on each device's shard",
                                     [IsolatedFromAbove, RecursiveMemoryEffects, SingleBlock]> {
  let arguments = (ins Variadic<AnyType>:$tensors, Sdy_TensorShardingPerValue:$in_shardings,
                       Sdy_TensorShardingPerValue:$out_shardings, Sdy_ManualAxes:$manual_axes);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    `(` $tensors `)` `in_shardings` `` `=` `` custom<Shardings>($in_shardings)
    `out_shardings` `` `=` `` custom<Shardings>($out_shardings) `manual_axes` `` `=` `` $manual_axes
    custom<Body>($body) attr-dict `:` functional-type(operands, results)
  }];
  let hasRegionVerifier = 1;
}

def Sdy_ReturnOp : Sdy_Op<"return", "Ends a manual computation",
                          [Pure, Terminator, HasParent<"ManualComputationOp">]> {
  let arguments = (ins Variadic<AnyType>:$results);
  let assemblyFormat = "attr-dict $results (`:` type($results)^)?";
}
