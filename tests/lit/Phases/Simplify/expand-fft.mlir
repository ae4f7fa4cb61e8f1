// RUN: tenon-opt %s --tenon-expand-fft | FileCheck %s

// The real axis comes first, or last on the way back.
// CHECK-LABEL: func.func @axes
// CHECK-NEXT: tenon.dft %arg0 along 1 : tensor<12x10xf32> to tensor<12x6xcomplex<f32>>
// CHECK-NEXT: tenon.dft %0 along 0 :
// CHECK-NEXT: tenon.dft %1 along 0 inverse
// CHECK-NEXT: tenon.dft %2 along 1 inverse : tensor<12x6xcomplex<f32>> to tensor<12x10xf32>
func.func @axes(%x: tensor<12x10xf32>) -> tensor<12x10xf32> {
  %0 = stablehlo.fft %x, type = RFFT, length = [12, 10] : (tensor<12x10xf32>) -> tensor<12x6xcomplex<f32>>
  %1 = stablehlo.fft %0, type = IRFFT, length = [12, 10] : (tensor<12x6xcomplex<f32>>) -> tensor<12x10xf32>
  return %1 : tensor<12x10xf32>
}

// CHECK-LABEL: func.func @one_line
// CHECK: tenon.dft %{{.*}} along 0 : tensor<32x16xcomplex<f32>>
// CHECK: stablehlo.multiply
// CHECK: tenon.dft %{{.*}} along 0 : tensor<16x32xcomplex<f32>>
func.func @one_line(%x: tensor<512xcomplex<f32>>) -> tensor<512xcomplex<f32>> {
  %0 = stablehlo.fft %x, type = FFT, length = [512] : (tensor<512xcomplex<f32>>) -> tensor<512xcomplex<f32>>
  return %0 : tensor<512xcomplex<f32>>
}

// CHECK-LABEL: func.func @large_prime
// CHECK-NEXT: tenon.dft %arg0 along 1 : tensor<8x131xcomplex<f32>>
// CHECK-NEXT: return
func.func @large_prime(%x: tensor<8x131xcomplex<f32>>) -> tensor<8x131xcomplex<f32>> {
  %0 = stablehlo.fft %x, type = FFT, length = [131] : (tensor<8x131xcomplex<f32>>) -> tensor<8x131xcomplex<f32>>
  return %0 : tensor<8x131xcomplex<f32>>
}

// The prime is a step of its own, along the last dimension since it has few neighbours.
// CHECK-LABEL: func.func @large_prime_factor
// CHECK: tenon.dft %{{.*}} along 2 : tensor<8x4x1499xcomplex<f32>>
// CHECK: tenon.dft %{{.*}} along 1 : tensor<8x4x1499xcomplex<f32>>
// CHECK-NOT: tenon.dft
func.func @large_prime_factor(%x: tensor<8x5996xcomplex<f32>>) -> tensor<8x5996xcomplex<f32>> {
  %0 = stablehlo.fft %x, type = FFT, length = [5996] : (tensor<8x5996xcomplex<f32>>) -> tensor<8x5996xcomplex<f32>>
  return %0 : tensor<8x5996xcomplex<f32>>
}

// Two transforms in two steps each. The filter's is a constant.
// CHECK-LABEL: func.func @long_prime
// CHECK-COUNT-4: tenon.dft
// CHECK-NOT: tenon.dft
func.func @long_prime(%x: tensor<4099xcomplex<f32>>) -> tensor<4099xcomplex<f32>> {
  %0 = stablehlo.fft %x, type = FFT, length = [4099] : (tensor<4099xcomplex<f32>>) -> tensor<4099xcomplex<f32>>
  return %0 : tensor<4099xcomplex<f32>>
}

// Three lines side by side would leave most lanes empty.
// CHECK-LABEL: func.func @few_neighbours
// CHECK: tenon.dft %{{.*}} along 2 : tensor<8x64x3xcomplex<f32>>
// CHECK: tenon.dft %{{.*}} along 2 : tensor<8x3x64xcomplex<f32>>
func.func @few_neighbours(%x: tensor<8x64x3xcomplex<f32>>) -> tensor<8x64x3xcomplex<f32>> {
  %0 = stablehlo.fft %x, type = FFT, length = [64, 3] : (tensor<8x64x3xcomplex<f32>>) -> tensor<8x64x3xcomplex<f32>>
  return %0 : tensor<8x64x3xcomplex<f32>>
}
