// RUN: tenon-opt %s --tenon-split-functions=piece-size=2 | FileCheck %s

func.func private @kernel(%p: !llvm.ptr) { return }

tenon.entry "f" = @f {kernel_count = 1} : () -> tensor<f32>
// CHECK-LABEL: func.func @f
//       CHECK: %[[CELLS:.*]] = llvm.alloca
//       CHECK: call @tenon.piece.0(%arg0, %[[CELLS]])
//  CHECK-NEXT: %[[P:.*]] = tenon.load %[[CELLS]]
//  CHECK-NEXT: tenon.check %[[P]]
//  CHECK-NEXT: call @tenon.piece.1()
//  CHECK-NEXT: call @tenon.piece.2(%arg0)
//  CHECK-NEXT: call @tenon.piece.3(%[[CELLS]], %arg0)
//  CHECK-NEXT: return
func.func @f(%out: !llvm.ptr) {
  %a = tenon.arena affine_map<() -> (0)>
  %x = tenon.load %out[affine_map<() -> (0)>] : f32
  %p = arith.cmpf oeq, %x, %x : f32
  tenon.check %p, "not a number"
  tenon.run @kernel writes(%a)
  tenon.run @kernel writes(%out)
  tenon.store %x, %out[affine_map<() -> (0)>] : f32
  return
}

// CHECK-LABEL: func.func private @tenon.piece.1(
//  CHECK-NEXT: %[[A:.*]] = tenon.arena
//  CHECK-NEXT: tenon.run @kernel writes(%[[A]])
// CHECK-LABEL: func.func private @tenon.piece.3(
//  CHECK-NEXT: %[[X:.*]] = tenon.load %arg0
//  CHECK-NEXT: tenon.store %[[X]], %arg1
