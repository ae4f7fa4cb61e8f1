// The ops that JAX emits, and those of Shardy's own passes, which importing rewrites.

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

def Sdy_ReturnOp : Sdy_Op<"return", "Ends a computation",
    [Pure, Terminator, ParentOneOf<["ManualComputationOp", "NamedComputationOp"]>]> {
  let arguments = (ins Variadic<AnyType>:$results);
  let assemblyFormat = "attr-dict $results (`:` type($results)^)?";
}

def Sdy_NamedComputationOp : Sdy_Op<"named_computation", "Runs the body, as a call would",
                                    [IsolatedFromAbove, RecursiveMemoryEffects, SingleBlock]> {
  let arguments = (ins StrAttr:$name, Variadic<AnyType>:$tensors,
                       OptionalAttr<Sdy_TensorShardingPerValue>:$in_shardings,
                       OptionalAttr<Sdy_TensorShardingPerValue>:$out_shardings);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    `<` $name `>` `` `(` $tensors `)` (`in_shardings` `` `=` `` custom<Shardings>($in_shardings)^)?
    (`out_shardings` `` `=` `` custom<Shardings>($out_shardings)^)? custom<Body>($body) attr-dict
    `:` functional-type(operands, results)
  }];
  let hasRegionVerifier = 1;
}

def Sdy_ConstantOp
    : Sdy_Op<"constant", "A literal", [ConstantLike, Pure, AllTypesMatch<["value", "output"]>]> {
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyStaticShapeTensor:$output);
  let assemblyFormat = "attr-dict $value";
  let hasFolder = 1;
}

// Each of the others returns its operand: as a whole, a tensor stays what it is.
class Sdy_PassingOp<string mnemonic, string text, dag attributes, string format>
    : Sdy_Op<mnemonic, text, [AllTypesMatch<["input", "result"]>]> {
  let arguments = !con((ins AnyType:$input), attributes);
  let results = (outs AnyType:$result);
  let assemblyFormat = format # " attr-dict `:` type($result)";
}

def Sdy_DataFlowEdgeOp : Sdy_PassingOp<"data_flow_edge", "Marks a value that enters a region",
    (ins OptionalAttr<Sdy_TensorSharding>:$sharding), "$input (`sharding` `` `=` `` $sharding^)?">;
def Sdy_FuncDataFlowEdgeOp
    : Sdy_PassingOp<"func_data_flow_edge", "Marks a value that enters a function", (ins), "$input">;
def Sdy_PropagationBarrierOp : Sdy_PassingOp<"propagation_barrier", "Stops shardings spreading",
    (ins I32Attr:$allowed_direction),
    "$input `allowed_direction` `` `=` `` custom<Direction>($allowed_direction)">;

class Sdy_CollectiveOp<string mnemonic, dag attributes, string format>
    : Sdy_PassingOp<mnemonic, "Moves the parts of a tensor between devices",
                    !con(attributes, (ins Sdy_TensorSharding:$out_sharding)),
                    format # " $input `out_sharding` `` `=` `` $out_sharding">;

def Sdy_AllGatherOp : Sdy_CollectiveOp<"all_gather",
    (ins Sdy_ListOfAxisRefLists:$gathering_axes), "$gathering_axes">;
def Sdy_AllSliceOp
    : Sdy_CollectiveOp<"all_slice", (ins Sdy_ListOfAxisRefLists:$slicing_axes), "$slicing_axes">;
def Sdy_AllToAllOp : Sdy_CollectiveOp<"all_to_all", (ins Sdy_AllToAllParamList:$params), "$params">;
def Sdy_CollectivePermuteOp : Sdy_CollectiveOp<"collective_permute", (ins), "">;
def Sdy_AllReduceOp : Sdy_CollectiveOp<"all_reduce",
    (ins Sdy_AxisRefList:$reduction_axes, OptionalAttr<I32Attr>:$reduction_op),
    "`` custom<Reduction>($reduction_op) $reduction_axes">;
def Sdy_ReduceScatterOp : Sdy_CollectiveOp<"reduce_scatter",
    (ins Sdy_ListOfAxisRefLists:$reduce_scatter_axes, OptionalAttr<I32Attr>:$reduction_op),
    "`` custom<Reduction>($reduction_op) $reduce_scatter_axes">;
def Sdy_ReplicatedToUnreducedOp
    : Sdy_CollectiveOp<"replicated_to_unreduced", (ins Sdy_AxisRefList:$axes), "$axes">;
def Sdy_ShardedToUnreducedOp
    : Sdy_CollectiveOp<"sharded_to_unreduced", (ins Sdy_ListOfAxisRefLists:$axes), "$axes">;
