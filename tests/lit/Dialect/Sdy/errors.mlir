// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @missing_sharding(%x: tensor<4xf32>) {
  // expected-error @below {{expects a sharding and a value of the body for each of 1 operands, but found 0 and 1}}
  sdy.manual_computation(%x) in_shardings=[] out_shardings=[] manual_axes={} (%shard: tensor<4xf32>) {
    sdy.return
  } : (tensor<4xf32>) -> ()
  return
}

// -----

func.func @factor_name() {
  // expected-error @below {{expected factors from i to z, but found ia}}
  stablehlo.custom_call @f() {rule = #sdy.op_sharding_rule<([ia])->()>} : () -> ()
  return
}
