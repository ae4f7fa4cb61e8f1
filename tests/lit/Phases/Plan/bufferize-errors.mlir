// RUN: tenon-opt %s --tenon-bufferize --split-input-file --verify-diagnostics

func.func @outside_a_kernel(%x: tensor<4xf32>) -> tensor<4xf32> {
  // expected-error @below {{is not supported outside a kernel}}
  %0 = arith.negf %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// expected-error @below {{has a tensor of unknown size}}
func.func @no_extents(%x: tensor<?xf32>) {
  return
}
