// RUN: tenon-opt %s --tenon-offer-named-ops --tenon-refuse-unclaimed --verify-diagnostics

func.func @main(%x: tensor<f32>, %holds: tensor<i1>) -> tensor<f32> {
  stablehlo.custom_call @shape_assertion(%holds) {has_side_effect = true} : (tensor<i1>) -> ()
  // expected-error @below {{custom call 'Shardng' is not supported}}
  // expected-note @below {{did you mean 'Sharding'?}}
  // expected-note @below {{--kernel Shardng=LIB.so:SYMBOL}}
  %0 = stablehlo.custom_call @Shardng(%x) : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
