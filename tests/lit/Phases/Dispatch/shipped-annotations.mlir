// RUN: tenon-opt %s --tenon-offer-named-ops | FileCheck %s

// CHECK-LABEL: func.func @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: tensor<?xf32>, %shape: tensor<1xi32>) -> tensor<?xf32> {
  %0 = stablehlo.custom_call @Sharding(%x, %shape) {indices_of_shape_operands = dense<1> : tensor<1xi64>} : (tensor<?xf32>, tensor<1xi32>) -> tensor<?xf32>
  %1 = stablehlo.custom_call @annotate_device_placement(%0) {has_side_effect = true} : (tensor<?xf32>) -> tensor<?xf32>
  %2 = stablehlo.custom_call @LayoutConstraint(%1) : (tensor<?xf32>) -> tensor<?xf32>
  stablehlo.custom_call @dce_sink(%2) {has_side_effect = true} : (tensor<?xf32>) -> ()
  return %2 : tensor<?xf32>
}

// CHECK-LABEL: func.func @one_shard
// CHECK-NEXT: return %arg0
func.func @one_shard(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.custom_call @SPMDFullToShardShape(%x) : (tensor<4xf32>) -> tensor<4xf32>
  %1 = stablehlo.custom_call @SPMDShardToFullShape(%0) : (tensor<4xf32>) -> tensor<4xf32>
  %2 = stablehlo.custom_call @xla.sdy.GlobalToLocalShape(%1) : (tensor<4xf32>) -> tensor<4xf32>
  %3 = stablehlo.custom_call @xla.sdy.LocalToGlobalShape(%2) : (tensor<4xf32>) -> tensor<4xf32>
  %4 = stablehlo.custom_call @xla.sdy.FuncResultSharding(%3) : (tensor<4xf32>) -> tensor<4xf32>
  stablehlo.custom_call @xla.sdy.ShardingGroup(%4) {has_side_effect = true} : (tensor<4xf32>) -> ()
  return %4 : tensor<4xf32>
}

// CHECK-LABEL: func.func @no_identity
// CHECK-NEXT: custom_call @Sharding{{.*}}the shipped handler declined: its results do not have
func.func @no_identity(%x: tensor<4xf32>) -> tensor<2xf32> {
  %0 = stablehlo.custom_call @Sharding(%x) : (tensor<4xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}
