// RUN: tenon-opt %s --tenon-lower-to-llvm | FileCheck %s --implicit-check-not=reassoc --implicit-check-not=unrealized

// CHECK-LABEL: llvm.func @f
//  CHECK-SAME: always_inline
//       CHECK: llvm.cond_br
//       CHECK: llvm.intr.fma(
//       CHECK: llvm.intr.sqrt
//       CHECK: llvm.shufflevector
//       CHECK: "llvm.intr.vector.reduce.fadd"
func.func @f(%n: i64, %x: f32) -> (f32, vector<4xi32>) attributes {always_inline} {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %count = arith.ceildivsi %n, %n : i64
  %v = vector.from_elements %x, %x, %x, %x : vector<4xf32>
  %sum = scf.for %i = %zero to %count step %one iter_args(%a = %v) -> vector<4xf32> : i64 {
    %0 = vector.fma %a, %v, %v : vector<4xf32>
    %1 = math.sqrt %0 : vector<4xf32>
    scf.yield %1 : vector<4xf32>
  }
  %half = vector.extract_strided_slice %sum {offsets = [2], sizes = [2], strides = [1]}
      : vector<4xf32> to vector<2xf32>
  %total = vector.reduction <add>, %half : vector<2xf32> into f32
  %steps = vector.step : vector<4xindex>
  %lanes = arith.index_cast %steps : vector<4xindex> to vector<4xi32>
  return %total, %lanes : f32, vector<4xi32>
}
