// RUN: tenon-opt %s --split-input-file --verify-diagnostics --tenon-lower-devices | FileCheck %s

// A small sum takes one transfer. A large one takes two, of a quarter each.
// CHECK-LABEL: @sums
// CHECK: "'stablehlo.all_reduce'"{{.*}}bytes = 16 :{{.*}} -> tensor<4x4xf32>
// CHECK: "'stablehlo.all_reduce'"{{.*}}bytes = 32768 :{{.*}} (tensor<4x8192xf32>) -> tensor<4x8192xf32>
// CHECK: "'stablehlo.all_reduce'"{{.*}}bytes = 32768 :{{.*}} (tensor<8192xf32>) -> tensor<4x8192xf32>
// CHECK-NOT: native_call
module attributes {mhlo.num_replicas = 4 : i32, tenon.per_device} {
  func.func @sums(%small: tensor<4xf32>, %large: tensor<32768xf32>) {
    %0:2 = "stablehlo.all_reduce"(%small, %large) ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      %sum = stablehlo.add %a, %b : tensor<f32>
      stablehlo.return %sum : tensor<f32>
    }) {replica_groups = dense<[[0, 1, 2, 3]]> : tensor<1x4xi64>}
        : (tensor<4xf32>, tensor<32768xf32>) -> (tensor<4xf32>, tensor<32768xf32>)
    return
  }
}

// -----

// The shards lie in the order of the mesh's ids.
// CHECK-LABEL: @device_order
// CHECK: stablehlo.constant dense<[1, 0]>
// CHECK: "'sdy.manual_computation'"{{.*}} devices = dense<[1, 0]>
module attributes {mhlo.num_partitions = 2 : i32} {
  sdy.mesh @mesh = <["x"=2], device_ids=[1, 0]>
  func.func @device_order(%x: tensor<4xf32>) -> tensor<4xf32> {
    %0 = sdy.manual_computation(%x) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>]
        manual_axes={"x"} (%y: tensor<2xf32>) {
      sdy.return %y : tensor<2xf32>
    } : (tensor<4xf32>) -> tensor<4xf32>
    return %0 : tensor<4xf32>
  }
}

// -----

module attributes {mhlo.num_partitions = 4 : i32} {
  func.func @small_mesh(%x: tensor<4xf32>) {
    // expected-error @below {{has a mesh of 2 devices, but the module has mhlo.num_partitions = 4}}
    sdy.manual_computation(%x) in_shardings=[<mesh<["x"=2]>, [{"x"}]>] out_shardings=[]
        manual_axes={"x"} (%y: tensor<2xf32>) {
      sdy.return
    } : (tensor<4xf32>) -> ()
    return
  }
}

// -----

module attributes {mhlo.num_partitions = 2 : i32} {
  func.func @wrong_shard(%x: tensor<4xf32>) {
    // expected-error @below {{cuts a 'tensor<4xf32>' into shards of 'tensor<2xf32>', but its body has 'tensor<3xf32>'}}
    sdy.manual_computation(%x) in_shardings=[<mesh<["x"=2]>, [{"x"}]>] out_shardings=[]
        manual_axes={"x"} (%y: tensor<3xf32>) {
      sdy.return
    } : (tensor<4xf32>) -> ()
    return
  }
}
