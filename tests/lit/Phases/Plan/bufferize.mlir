// RUN: tenon-opt %s --tenon-bufferize | FileCheck %s --implicit-check-not=tenon.copy --implicit-check-not=tenon.alloc

!t = tensor<64xf32>
tenon.kernel @f loop { ^bb0(%a: !t): tenon.yield %a : !t }
tenon.kernel @reverse loop {
^bb0(%a: !t, %b: !t):
  %0 = stablehlo.reverse %a, dims = [0] : !t
  tenon.yield %0 : !t
}
tenon.kernel @g loop { ^bb0(%a: !t, %b: !t): tenon.yield %a : !t }

// CHECK-LABEL: func @updates_in_the_result_through_reshapes
//  CHECK-SAME: (%[[X:.*]]: !llvm.ptr, %[[OUT:.*]]: !llvm.ptr)
//       CHECK: tenon.run @f reads(%[[X]]) writes(%[[OUT]])
//       CHECK: tenon.run @g updates(%[[OUT]]) reads(%[[X]])
func.func @updates_in_the_result_through_reshapes(%x: !t) -> tensor<8x8xui32> {
  %0 = tenon.launch @f(%x) : (!t) -> !t
  %1 = tenon.launch @g(%0, %x) updates 1 : (!t, !t) -> !t
  %2 = tenon.reshape %1 : !t to tensor<8x8xui32>
  return %2 : tensor<8x8xui32>
}

// CHECK-LABEL: func @copies_what_is_borrowed_or_also_read
//  CHECK-SAME: (%[[X:.*]]: !llvm.ptr, %[[OUT:.*]]: !llvm.ptr)
//       CHECK: %[[A:.*]] = tenon.alloc
//       CHECK: tenon.copy %[[X]] to %[[A]]
//       CHECK: tenon.run @f updates(%[[A]])
//       CHECK: tenon.copy %[[A]] to %[[OUT]]
//       CHECK: tenon.run @g updates(%[[OUT]]) reads(%[[A]])
//       CHECK: tenon.dealloc %[[A]]
func.func @copies_what_is_borrowed_or_also_read(%x: !t) -> !t {
  %0 = tenon.launch @f(%x) updates 1 : (!t) -> !t
  %1 = tenon.launch @g(%0, %0) updates 1 : (!t, !t) -> !t
  return %1 : !t
}

// CHECK-LABEL: func @returns_twice
//  CHECK-SAME: (%[[X:.*]]: !llvm.ptr, %[[A:.*]]: !llvm.ptr, %[[B:.*]]: !llvm.ptr, %[[C:.*]]: !llvm.ptr)
//       CHECK: writes(%[[A]])
//       CHECK: tenon.copy %[[A]] to %[[B]]
//       CHECK: tenon.copy %[[X]] to %[[C]]
func.func @returns_twice(%x: !t) -> (!t, !t, !t) {
  %0 = tenon.launch @f(%x) : (!t) -> !t
  return %0, %0, %x : !t, !t, !t
}

// CHECK-LABEL: func @scan_never_copies_its_carry
//  CHECK-SAME: (%[[X:.*]]: !llvm.ptr, %[[OUT:.*]]: !llvm.ptr)
//       CHECK: writes(%[[OUT]])
//       CHECK: scf.while : () -> ()
//       CHECK: scf.while : () -> ()
//       CHECK: scf.if
//       CHECK: tenon.run @g updates(%[[OUT]]) reads(%[[X]])
func.func @scan_never_copies_its_carry(%x: !t) -> !t {
  %p = arith.constant true
  %init = tenon.launch @f(%x) : (!t) -> !t
  %outer = scf.while (%a = %init) : (!t) -> !t {
    scf.condition(%p) %a : !t
  } do {
  ^bb0(%a: !t):
    %inner = scf.while (%b = %a) : (!t) -> !t {
      scf.condition(%p) %b : !t
    } do {
    ^bb0(%b: !t):
      %next = scf.if %p -> !t {
        %0 = tenon.launch @g(%b, %x) updates 1 : (!t, !t) -> !t
        scf.yield %0 : !t
      } else {
        scf.yield %b : !t
      }
      scf.yield %next : !t
    }
    scf.yield %inner : !t
  }
  return %outer : !t
}

// CHECK-LABEL: func @carry_made_after_its_last_use_stays
//  CHECK-SAME: (%[[X:.*]]: !llvm.ptr, %[[OUT:.*]]: !llvm.ptr)
//       CHECK: scf.while : () -> ()
//       CHECK: %[[T:.*]] = tenon.alloc
//       CHECK: tenon.run @f reads(%[[OUT]]) writes(%[[T]])
//       CHECK: tenon.run @f reads(%[[T]]) writes(%[[OUT]])
func.func @carry_made_after_its_last_use_stays(%x: !t) -> !t {
  %p = arith.constant true
  %init = tenon.launch @f(%x) : (!t) -> !t
  %r = scf.while (%a = %init) : (!t) -> !t {
    scf.condition(%p) %a : !t
  } do {
  ^bb0(%a: !t):
    %0 = tenon.launch @f(%a) : (!t) -> !t
    %1 = tenon.launch @f(%0) : (!t) -> !t
    scf.yield %1 : !t
  }
  return %r : !t
}

//   CHECK-LABEL: func @recurrence_rotates_three_buffers
// CHECK-COUNT-3: tenon.alloc
//         CHECK: %[[R:.*]]:3 = scf.while
//         CHECK: ^bb0(%[[A:.*]]: !llvm.ptr, %[[B:.*]]: !llvm.ptr, %[[SPARE:.*]]: !llvm.ptr):
//    CHECK-NEXT: tenon.run @reverse reads(%[[A]], %[[B]]) writes(%[[SPARE]])
//    CHECK-NEXT: scf.yield %[[B]], %[[SPARE]], %[[A]]
//    CHECK-NEXT: }
//    CHECK-NEXT: tenon.run @f reads(%[[R]]#1)
// CHECK-COUNT-3: tenon.dealloc
func.func @recurrence_rotates_three_buffers(%x: !t) -> !t {
  %p = arith.constant true
  %0 = tenon.launch @f(%x) : (!t) -> !t
  %1 = tenon.launch @f(%0) : (!t) -> !t
  %r:2 = scf.while (%a = %0, %b = %1) : (!t, !t) -> (!t, !t) {
    scf.condition(%p) %a, %b : !t, !t
  } do {
  ^bb0(%a: !t, %b: !t):
    %c = tenon.launch @reverse(%a, %b) : (!t, !t) -> !t
    scf.yield %b, %c : !t, !t
  }
  %2 = tenon.launch @f(%r#1) : (!t) -> !t
  return %2 : !t
}

// CHECK-LABEL: func @reads_and_writes_elements
//       CHECK: %[[E:.*]] = tenon.load %arg0[#[[MAP:.*]]] : f32
//       CHECK: tenon.store %[[E]], %arg1[
func.func @reads_and_writes_elements(%x: tensor<4x5xf32>) -> tensor<f32> {
  %c2 = arith.constant 2 : index
  %0 = tensor.extract %x[%c2, %c2] : tensor<4x5xf32>
  %1 = tensor.from_elements %0 : tensor<f32>
  return %1 : tensor<f32>
}
