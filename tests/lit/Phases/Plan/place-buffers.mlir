// RUN: tenon-opt %s --tenon-place-buffers --split-input-file --verify-diagnostics --mlir-print-local-scope | FileCheck %s

// Neighbouring holes merge, and a hole at the end grows.
// CHECK: arena = affine_map<() -> (512)>
tenon.entry "f" = @f {kernel_count = 0} : () -> ()
func.func @f() {
  // CHECK: tenon.arena affine_map<() -> (0)>
  %a = tenon.alloc affine_map<() -> (100)>
  // CHECK-NEXT: tenon.arena affine_map<() -> (128)>
  %b = tenon.alloc affine_map<() -> (4)>
  // CHECK-NEXT: tenon.arena affine_map<() -> (192)>
  %c = tenon.alloc affine_map<() -> (64)>
  tenon.dealloc %a
  tenon.dealloc %b
  // CHECK-NEXT: tenon.arena affine_map<() -> (0)>
  %d = tenon.alloc affine_map<() -> (192)>
  tenon.dealloc %c
  // CHECK-NEXT: tenon.arena affine_map<() -> (192)>
  %e = tenon.alloc affine_map<() -> (320)>
  tenon.dealloc %d
  tenon.dealloc %e
  return
}

// -----

// Multiples of the same extents share memory.
// CHECK: arena = affine_map<()[s0, s1] -> ((s0 * s1) * 256 + ((s0 * 4) ceildiv 64) * 64)>
tenon.entry "f" = @f {kernel_count = 0} : () -> ()
func.func @f() {
  // CHECK: tenon.arena affine_map<() -> (0)>
  %a = tenon.alloc affine_map<()[s0, s1] -> (s0 * s1 * 256)>
  tenon.dealloc %a
  // CHECK-NEXT: tenon.arena affine_map<() -> (0)>
  %b = tenon.alloc affine_map<()[s0, s1] -> (s1 * 64 * s0)>
  // CHECK-NEXT: tenon.arena affine_map<()[s0, s1] -> ((s0 * s1) * 64)>
  %c = tenon.alloc affine_map<()[s0, s1] -> (s0 * s1 * 128)>
  // CHECK-NEXT: tenon.arena affine_map<()[s0, s1] -> ((s0 * s1) * 256)>
  %d = tenon.alloc affine_map<()[s0] -> (s0 * 4)>
  tenon.dealloc %b
  tenon.dealloc %c
  tenon.dealloc %d
  return
}

// -----

tenon.entry "f" = @f {kernel_count = 0} : () -> ()
func.func @f() {
  // expected-error @below {{more memory than can be addressed}}
  %a = tenon.alloc affine_map<() -> (9223372036854775807)>
  tenon.dealloc %a
  return
}
