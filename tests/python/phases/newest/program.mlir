// What StableHLO and Shardy have gained since jaxlib 0.10, and CHLO's encoded attributes.
module @newest {
  sdy.mesh @mesh = <["x"=1]>
  func.func @main(%a: tensor<2x8xf32>, %b: tensor<32x3xf32>, %s: tensor<2x2xf32>, %i: tensor<2x8xi8>) -> tensor<2x3xf32> {
    %0 = stablehlo.dot_general %a, %b, [%s, %s, %i], contracting_dims = [1] x [0], precision = [HIGH, HIGH] {
      block_scaling_config = #stablehlo.block_scaling_config<lhs = <scale_idx = 2, zero_idx = 3, strides = [0, 4], steps = [0, 2], block_sizes = [1, 4]>>,
      sparsity_config = #stablehlo.sparsity_config<lhs = <num_non_zero = 1, block_size = 4, dimension = 1, stride = 2, idx = 4>>
    } : (tensor<2x8xf32>, tensor<32x3xf32>, tensor<2x2xf32>, tensor<2x2xf32>, tensor<2x8xi8>) -> tensor<2x3xf32>
    %1 = stablehlo.dot_general %a, %a, [%s], contracting_dims = [1] x [1] {
      block_scaling_config = #stablehlo.block_scaling_config<rhs = <scale_idx = 2>>
    } : (tensor<2x8xf32>, tensor<2x8xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
    %2 = stablehlo.dot_general %a, %a, contracting_dims = [1] x [1] : (tensor<2x8xf32>, tensor<2x8xf32>) -> tensor<2x2xf32>
    %3 = stablehlo.exp2 %0 : tensor<2x3xf32>
    %4 = stablehlo.log2 %3 {result_accuracy = #stablehlo.result_accuracy<mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : tensor<2x3xf32>
    %5 = stablehlo.fma %0, %3, %4 : tensor<2x3xf32>
    %6 = sdy.sharding_constraint %5 <@mesh, [{}, {}], unreduced=max{"x"}> : tensor<2x3xf32>
    %7 = sdy.sharding_constraint %5 <@mesh, [{}, {}], unreduced=min{"x"}> : tensor<2x3xf32>
    %8 = chlo.broadcast_compare %5, %5 {comparison_direction = #chlo<comparison_direction LT>, compare_type = #chlo<comparison_type TOTALORDER>} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xi1>
    return %5 : tensor<2x3xf32>
  }
}
