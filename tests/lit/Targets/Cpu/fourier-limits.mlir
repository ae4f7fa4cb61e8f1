// RUN: tenon-opt %s --split-input-file --tenon-fuse --tenon-plan --tenon-emit --verify-diagnostics -o /dev/null

func.func @longest(%x: tensor<4096xcomplex<f32>>) -> tensor<4096xcomplex<f32>> {
  %y = tenon.dft %x along 0 : tensor<4096xcomplex<f32>> to tensor<4096xcomplex<f32>>
  return %y : tensor<4096xcomplex<f32>>
}

// -----

func.func @too_long(%x: tensor<8192xcomplex<f32>>) -> tensor<8192xcomplex<f32>> {
  // expected-error@+1 {{expected a length of 1 to 4096, found 8192}}
  %y = tenon.dft %x along 0 : tensor<8192xcomplex<f32>> to tensor<8192xcomplex<f32>>
  return %y : tensor<8192xcomplex<f32>>
}
