// Each op prints as it is written, also after a trip through the generic form or bytecode.
// RUN: tenon-opt %s | FileCheck %s --strict-whitespace
// RUN: tenon-opt %s --mlir-print-op-generic | tenon-opt | FileCheck %s
// RUN: tenon-opt %s --emit-bytecode | tenon-opt | FileCheck %s

module {
  // CHECK: sdy.mesh @empty = <[]>
  sdy.mesh @empty = <[]>
  // CHECK: sdy.mesh @one = <[], device_ids=[0]> {stablehlo.mesh = {axes = []}}
  sdy.mesh @one = <[], device_ids=[0]> {stablehlo.mesh = {axes = []}}
  // CHECK: sdy.mesh @grid = <["x"=4, "y"=2]>
  sdy.mesh @grid = <["x"=4, "y"=2]>
}

// CHECK-LABEL: @shardings(
func.func @shardings(%x: tensor<8x8xf32>) {
  // CHECK: sdy.sharding_constraint %{{[^ ]+}} <@grid, [{"x":(1)2, ?}p1, {}], replicated={"y"}> : tensor<8x8xf32>
  %0 = sdy.sharding_constraint %x <@grid, [{"x":(1)2, ?}p1, {}], replicated={"y"}> : tensor<8x8xf32>
  // CHECK: sdy.reshard %{{[^ ]+}} <mesh<["z"=2]>, [{?}, {}], unreduced={"z"}> : tensor<8x8xf32>
  %1 = sdy.reshard %x <mesh<["z"=2]>, [{?}, {}], unreduced={"z"}> : tensor<8x8xf32>
  // CHECK: sdy.sharding_group %{{[^ ]+}} group_id=3 : tensor<8x8xf32>
  sdy.sharding_group %x group_id=3 : tensor<8x8xf32>
  // CHECK: stablehlo.negate %{{[^ ]+}} {sdy.sharding = #sdy.sharding_per_value<[<@one, []>]>} : tensor<8x8xf32>
  %2 = stablehlo.negate %x {sdy.sharding = #sdy.sharding_per_value<[<@one, []>]>} : tensor<8x8xf32>
  // CHECK: stablehlo.negate %{{[^ ]+}} {sdy.sharding_rule = #sdy.op_sharding_rule<([i, jk], [])->([z_1z, j]) {i=8, j=4, k=2} reduction={k} permutation={i, j}, custom>} : tensor<8x8xf32>
  %3 = stablehlo.negate %x {sdy.sharding_rule = #sdy.op_sharding_rule<([i, jk], [])->([z_1z, j]) {i=8, j=4, k=2} reduction={k} permutation={i, j}, custom>} : tensor<8x8xf32>
  // CHECK: sdy.manual_computation(%{{[^ ]+}}) in_shardings=[<@grid, [{"x"}, {}]>] out_shardings=[<@grid, [{"x"}, {}]>] manual_axes={"x"} (%{{[^ ]+}}: tensor<2x8xf32>) {
  %4 = sdy.manual_computation(%x) in_shardings=[<@grid, [{"x"}, {}]>] out_shardings=[<@grid, [{"x"}, {}]>] manual_axes={"x"} (%shard: tensor<2x8xf32>) {
    // CHECK: sdy.return %{{[^ ]+}} : tensor<2x8xf32>
    sdy.return %shard : tensor<2x8xf32>
  } : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}

// The ops of Shardy's own passes.
func.func @passes(%x: tensor<8x8xf32>) {
  // CHECK: sdy.constant dense<1> : tensor<2xi32>
  %0 = sdy.constant dense<1> : tensor<2xi32>
  // CHECK: sdy.data_flow_edge %{{[^ ]+}} sharding=<@grid, [{}, {}]> : tensor<8x8xf32>
  %1 = sdy.data_flow_edge %x sharding=<@grid, [{}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.func_data_flow_edge %{{[^ ]+}} : tensor<8x8xf32>
  %2 = sdy.func_data_flow_edge %x : tensor<8x8xf32>
  // CHECK: sdy.propagation_barrier %{{[^ ]+}} allowed_direction=FORWARD : tensor<8x8xf32>
  %3 = sdy.propagation_barrier %x allowed_direction=FORWARD : tensor<8x8xf32>
  // CHECK: sdy.all_gather [{"y"}, {}] %{{[^ ]+}} out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  %4 = sdy.all_gather [{"y"}, {}] %x out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.all_slice [{"x"}, {}] %{{[^ ]+}} out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  %5 = sdy.all_slice [{"x"}, {}] %x out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.all_to_all [{"x"}: 1->0] %{{[^ ]+}} out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  %6 = sdy.all_to_all [{"x"}: 1->0] %x out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.collective_permute %{{[^ ]+}} out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  %7 = sdy.collective_permute %x out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.all_reduce max {"y"} %{{[^ ]+}} out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  %8 = sdy.all_reduce max {"y"} %x out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.reduce_scatter [{"x"}, {}] %{{[^ ]+}} out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  %9 = sdy.reduce_scatter [{"x"}, {}] %x out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.replicated_to_unreduced {"y"} %{{[^ ]+}} out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  %10 = sdy.replicated_to_unreduced {"y"} %x out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.sharded_to_unreduced [{"y"}, {}] %{{[^ ]+}} out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  %11 = sdy.sharded_to_unreduced [{"y"}, {}] %x out_sharding=<@grid, [{"x"}, {}]> : tensor<8x8xf32>
  // CHECK: sdy.named_computation<"f">(%{{[^ ]+}}) out_shardings=[<@grid, [{}, {}]>] (%{{[^ ]+}}: tensor<8x8xf32>) {
  %12 = sdy.named_computation<"f">(%x) out_shardings=[<@grid, [{}, {}]>] (%a: tensor<8x8xf32>) {
    sdy.return %a : tensor<8x8xf32>
  } : (tensor<8x8xf32>) -> tensor<8x8xf32>
  return
}
