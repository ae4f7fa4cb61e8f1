// RUN: tenon-opt %s --tenon-readers-first | FileCheck %s

!t = tensor<64xf32>
tenon.kernel @write loop { ^bb0(%a: !t): tenon.yield %a : !t }
tenon.kernel @read loop { ^bb0(%a: !t, %b: !t): tenon.yield %a : !t }

// CHECK-LABEL: func @reader_and_what_it_needs_go_first
//  CHECK-NEXT: tenon.reshape
//  CHECK-NEXT: @read
//  CHECK-NEXT: @write
func.func @reader_and_what_it_needs_go_first(%x: !t) -> (!t, !t) {
  %0 = tenon.launch @write(%x) updates 1 : (!t) -> !t
  %alias = tenon.reshape %x : !t to !t
  %1 = tenon.launch @read(%alias, %alias) : (!t, !t) -> !t
  return %0, %1 : !t, !t
}

// CHECK-LABEL: func @reader_needs_the_update
//  CHECK-NEXT: @write
//  CHECK-NEXT: @read
func.func @reader_needs_the_update(%x: !t) -> !t {
  %0 = tenon.launch @write(%x) updates 1 : (!t) -> !t
  %1 = tenon.launch @read(%x, %0) : (!t, !t) -> !t
  return %1 : !t
}

// CHECK-LABEL: func @nothing_crosses_a_check
//  CHECK-NEXT: @write
//  CHECK-NEXT: tenon.check
//  CHECK-NEXT: @read
func.func @nothing_crosses_a_check(%x: !t, %ok: i1) -> (!t, !t) {
  %0 = tenon.launch @write(%x) updates 1 : (!t) -> !t
  tenon.check %ok, "no"
  %1 = tenon.launch @read(%x, %x) : (!t, !t) -> !t
  return %0, %1 : !t, !t
}
