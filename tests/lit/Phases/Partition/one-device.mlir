// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-lower-devices | FileCheck %s

// CHECK-LABEL: @future
// CHECK-NEXT: %[[SLICE:.*]] = stablehlo.slice %arg0 [1:3]
// CHECK-NEXT: return %[[SLICE]]
func.func @future(%x: tensor<4xf32>) -> tensor<2xf32> {
  %0 = "stablehlo.async_start"(%x) ({
  ^bb0(%y: tensor<4xf32>):
    %1 = stablehlo.slice %y [1:3] : (tensor<4xf32>) -> tensor<2xf32>
    stablehlo.return %1 : tensor<2xf32>
  }) : (tensor<4xf32>) -> !stablehlo.future<tensor<2xf32>>
  %2 = "stablehlo.async_done"(%0) : (!stablehlo.future<tensor<2xf32>>) -> tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// CHECK-LABEL: @one_shard
// CHECK-NEXT: return %arg0
sdy.mesh @mesh = <["x"=1]>
func.func @one_shard(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>]
      manual_axes={"x"} (%y: tensor<4xf32>) {
    sdy.return %y : tensor<4xf32>
  } : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @pair(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{'stablehlo.collective_broadcast' needs mhlo.num_replicas or mhlo.num_partitions on the module, since its groups are}}
  %0 = "stablehlo.collective_broadcast"(%x) {replica_groups = dense<[[1, 0]]> : tensor<1x2xi64>}
      : (tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @queue(%x: tensor<4xf32>, %token: !stablehlo.token) {
  // expected-error @below {{'stablehlo.outfeed' is not supported: there is no host queue}}
  %0 = "stablehlo.outfeed"(%x, %token) : (tensor<4xf32>, !stablehlo.token) -> !stablehlo.token
  return
}
