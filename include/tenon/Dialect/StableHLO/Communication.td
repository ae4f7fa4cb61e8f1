// Ops that exchange data with other devices or the host. They are never moved, merged or erased.

#ifndef TENON_STABLEHLO_COMMUNICATION
#define TENON_STABLEHLO_COMMUNICATION

include "tenon/Dialect/StableHLO/Attributes.td"

class Hlo_CommunicationOp<string mnemonic, string text, list<Trait> traits = []>
    : Hlo_Op<mnemonic, text, traits> {
  let hasVerifier = 1;
}

defvar Groups = (ins AnyAttrOf<[I64ElementsAttr, Hlo_ReplicaGroupMeshAxes]>:$replica_groups,
                     OptionalAttr<Hlo_ChannelHandle>:$channel_handle);
defvar GlobalGroups = !con(Groups, (ins UnitAttr:$use_global_device_ids));

class Hlo_CollectiveOp<string mnemonic, string text, dag attributes>
    : Hlo_CommunicationOp<mnemonic, text> {
  let arguments = !con((ins Variadic<Hlo_Tensor>:$operands), attributes);
  let results = (outs Variadic<Hlo_Tensor>);
}

def Hlo_AllGatherOp : Hlo_CollectiveOp<"all_gather", "Concatenates the group's tensors",
                                       !con((ins Hlo_I64Attr:$all_gather_dim), GlobalGroups)>;

def Hlo_AllToAllOp : Hlo_CollectiveOp<"all_to_all", "Sends one piece to each member of the group",
    !con((ins Hlo_I64Attr:$split_dimension, Hlo_I64Attr:$concat_dimension,
              Hlo_I64Attr:$split_count), Groups)>;

def Hlo_CollectiveBroadcastOp : Hlo_CollectiveOp<"collective_broadcast",
    "Copies the root's tensors to the group", !con(Groups, (ins UnitAttr:$has_dynamic_root))>;

let regions = (region SizedRegion<1>:$computation) in {
  def Hlo_AllReduceOp
      : Hlo_CollectiveOp<"all_reduce", "Combines the group's tensors", GlobalGroups>;

  def Hlo_CollectiveReduceOp : Hlo_CollectiveOp<"collective_reduce",
      "Combines the group's tensors at the root",
      !con(GlobalGroups, (ins UnitAttr:$has_dynamic_root))>;

  def Hlo_ReduceScatterOp
      : Hlo_CommunicationOp<"reduce_scatter", "Combines the group's tensors and keeps one piece"> {
    let arguments = !con((ins Hlo_Tensor:$operand, Hlo_I64Attr:$scatter_dimension), GlobalGroups);
    let results = (outs Hlo_Tensor:$result);
  }
}

def Hlo_CollectivePermuteOp
    : Hlo_CommunicationOp<"collective_permute", "Sends a tensor from each source to its target"> {
  let arguments = (ins Hlo_Tensor:$operand, I64ElementsAttr:$source_target_pairs,
                       OptionalAttr<Hlo_ChannelHandle>:$channel_handle);
  let results = (outs Hlo_Tensor:$result);
}

def Hlo_CrossReplicaSumOp
    : Hlo_Op<"cross-replica-sum", "Adds the group's tensors (deprecated)", [Hlo_SameType]> {
  let arguments = (ins Hlo_Tensor:$operand, I64ElementsAttr:$replica_groups);
  let results = (outs Hlo_Tensor:$result);
}

class Hlo_DeviceIdOp<string mnemonic, string text> : Hlo_Op<mnemonic, text, [Pure]> {
  let results = (outs Hlo_ScalarOf<UI32>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Hlo_ReplicaIdOp : Hlo_DeviceIdOp<"replica_id", "The number of this replica">;
def Hlo_PartitionIdOp : Hlo_DeviceIdOp<"partition_id", "The number of this partition">;

defvar Channel = (ins Hlo_Token:$token, Hlo_ChannelHandle:$channel_handle,
                      Hlo_Flag<>:$is_host_transfer,
                      OptionalAttr<I64ElementsAttr>:$source_target_pairs);
defvar Received = (outs Variadic<AnyTypeOf<[Hlo_AnyTensor, Hlo_Token]>>);

def Hlo_SendOp : Hlo_CommunicationOp<"send", "Writes to a channel"> {
  let arguments = !con((ins Variadic<Hlo_AnyTensor>:$inputs), Channel);
  let results = (outs Hlo_Token:$result);
}

def Hlo_RecvOp : Hlo_CommunicationOp<"recv", "Reads from a channel"> {
  let arguments = Channel;
  let results = Received;
}

def Hlo_InfeedOp : Hlo_CommunicationOp<"infeed", "Reads from the host's queue"> {
  let arguments = (ins Hlo_Token:$token, DefaultValuedStrAttr<StrAttr, "">:$infeed_config,
                       OptionalAttr<ArrayAttr>:$layout);
  let results = Received;
}

def Hlo_OutfeedOp : Hlo_Op<"outfeed", "Writes to the host's queue"> {
  let arguments = (ins Variadic<Hlo_AnyTensor>:$inputs, Hlo_Token:$token,
                       DefaultValuedStrAttr<StrAttr, "">:$outfeed_config);
  let results = (outs Hlo_Token:$result);
}

def Hlo_AsyncStartOp : Hlo_CommunicationOp<"async_start", "Starts one collective or slice op",
                                           [IsolatedFromAbove]> {
  let arguments = (ins Variadic<Hlo_Tensor>:$operands);
  let results = (outs Hlo_Future:$result);
  let regions = (region SizedRegion<1>:$body);
}

def Hlo_AsyncDoneOp : Hlo_Op<"async_done", "Waits for a future", [Hlo_Infers<>]> {
  let arguments = (ins Hlo_Future:$operand);
  let results = (outs Hlo_Tensor:$result);
}

#endif
