// RUN: tenon-opt %s --tenon-unroll-loops | FileCheck %s

// CHECK-LABEL: func.func @short
// CHECK-NOT: stablehlo.while
// CHECK-COUNT-3: stablehlo.sine
// CHECK-NOT: stablehlo.sine
func.func @short(%x0: tensor<100xf32>) -> tensor<100xf32> {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %limit = stablehlo.constant dense<6> : tensor<i32>
  %end:2 = stablehlo.while(%i = %one, %x = %x0) : tensor<i32>, tensor<100xf32> cond {
    %go = stablehlo.compare LT, %i, %limit : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %two : tensor<i32>
    %y = stablehlo.sine %x : tensor<100xf32>
    stablehlo.return %next, %y : tensor<i32>, tensor<100xf32>
  }
  return %end#1 : tensor<100xf32>
}

// CHECK-LABEL: func.func @long_or_heavy
// CHECK-COUNT-2: stablehlo.while
func.func @long_or_heavy(%x0: tensor<9x9xf32>) -> tensor<9x9xf32> {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %few = stablehlo.constant dense<4> : tensor<i32>
  %many = stablehlo.constant dense<100> : tensor<i32>
  %long:2 = stablehlo.while(%i = %one, %x = %x0) : tensor<i32>, tensor<9x9xf32> cond {
    %go = stablehlo.compare LT, %i, %many : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %y = stablehlo.sine %x : tensor<9x9xf32>
    stablehlo.return %next, %y : tensor<i32>, tensor<9x9xf32>
  }
  %heavy:2 = stablehlo.while(%i = %one, %x = %long#1) : tensor<i32>, tensor<9x9xf32> cond {
    %go = stablehlo.compare LT, %i, %few : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    %y = stablehlo.dot_general %x, %x, contracting_dims = [1] x [0] : (tensor<9x9xf32>, tensor<9x9xf32>) -> tensor<9x9xf32>
    stablehlo.return %next, %y : tensor<i32>, tensor<9x9xf32>
  }
  return %heavy#1 : tensor<9x9xf32>
}
