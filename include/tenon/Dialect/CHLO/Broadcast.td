// `broadcast_X` broadcasts its operands to one shape, then applies the element op X.

#ifndef TENON_CHLO_BROADCAST
#define TENON_CHLO_BROADCAST

include "tenon/Dialect/CHLO/Base.td"

// The operand of lower rank lies along `broadcast_dimensions` of the other; by default, the last.
class Chlo_BroadcastOp<string name, Type type, dag attributes = (ins)>
    : Chlo_Op<"broadcast_" # name, "Broadcasts, then applies `" # name # "`",
              [Hlo_Pure, Hlo_Infers<"Baseline">]> {
  let arguments = !con((ins type:$lhs, type:$rhs,
                            OptionalAttr<DenseI64ArrayAttr>:$broadcast_dimensions), attributes);
  let results = (outs Chlo_Tensor:$result);
  let assemblyFormat = "operands" # signature;
}

class Chlo_SameElementOp<string name, Type type> : Chlo_BroadcastOp<name, type> {
  let extraClassDefinition = [{
    ::tenon::stablehlo::Inferred $cppClass::infer(const ::tenon::stablehlo::Checker &check,
                                                  Adaptor op) {
      return inferBroadcast(check, op.getLhs(), op.getRhs(), op.getBroadcastDimensions());
    }
  }];
}

def Chlo_BroadcastAddOp : Chlo_SameElementOp<"add", Chlo_Tensor>;
def Chlo_BroadcastMaxOp : Chlo_SameElementOp<"maximum", Chlo_Tensor>;
def Chlo_BroadcastMinOp : Chlo_SameElementOp<"minimum", Chlo_Tensor>;
def Chlo_BroadcastMulOp : Chlo_SameElementOp<"multiply", Chlo_Tensor>;
def Chlo_BroadcastDivOp : Chlo_SameElementOp<"divide", Chlo_NumberTensor>;
def Chlo_BroadcastPowOp : Chlo_SameElementOp<"power", Chlo_NumberTensor>;
def Chlo_BroadcastRemOp : Chlo_SameElementOp<"remainder", Chlo_NumberTensor>;
def Chlo_BroadcastSubOp : Chlo_SameElementOp<"subtract", Chlo_NumberTensor>;
def Chlo_BroadcastAtan2Op : Chlo_SameElementOp<"atan2", Chlo_InexactTensor>;
def Chlo_BroadcastNextAfterOp : Chlo_SameElementOp<"next_after", Chlo_FloatTensor>;
def Chlo_BroadcastPolygammaOp : Chlo_SameElementOp<"polygamma", Chlo_FloatTensor>;
def Chlo_BroadcastZetaOp : Chlo_SameElementOp<"zeta", Chlo_FloatTensor>;
def Chlo_BroadcastAndOp : Chlo_SameElementOp<"and", Chlo_BitsTensor>;
def Chlo_BroadcastOrOp : Chlo_SameElementOp<"or", Chlo_BitsTensor>;
def Chlo_BroadcastXorOp : Chlo_SameElementOp<"xor", Chlo_BitsTensor>;
def Chlo_BroadcastShiftLeftOp : Chlo_SameElementOp<"shift_left", Chlo_IntTensor>;
def Chlo_BroadcastShiftRightArithmeticOp
    : Chlo_SameElementOp<"shift_right_arithmetic", Chlo_IntTensor>;
def Chlo_BroadcastShiftRightLogicalOp : Chlo_SameElementOp<"shift_right_logical", Chlo_IntTensor>;

def Chlo_BroadcastComplexOp : Chlo_BroadcastOp<"complex", Chlo_FloatTensor>;

def Chlo_BroadcastCompareOp : Chlo_BroadcastOp<"compare", Chlo_Tensor,
    (ins Chlo_ComparisonDirectionAttr:$comparison_direction,
         OptionalAttr<Chlo_ComparisonTypeAttr>:$compare_type)>;

def Chlo_BroadcastSelectOp : Chlo_BroadcastOp<"select", Chlo_Tensor> {
  let arguments = (ins Chlo_BoolTensor:$pred, Chlo_Tensor:$on_true, Chlo_Tensor:$on_false);
}

#endif
