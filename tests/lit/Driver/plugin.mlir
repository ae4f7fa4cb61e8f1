// DEFINE: %{plugin} = --plugin %fixtures/libExamplePlugin.so
// DEFINE: %{pass} = rewrite-registered-custom-calls-and-composites
// RUN: tenon-opt %s %{plugin} --%{pass} | FileCheck %s
// RUN: tenon-opt %s --pass-pipeline='builtin.module(func.func(%{pass}))' %{plugin} | FileCheck %s
// RUN: tenon-opt %s --%{pass} | FileCheck %s --check-prefix=KEPT
// RUN: not tenon-opt %s %{plugin} --tenon-phases 2>&1 | FileCheck %s --check-prefix=IDLE
// RUN: not tenon-opt %s --plugin %t.absent 2>&1 | FileCheck %s --check-prefix=ABSENT
// RUN: not tenon-opt %s %{plugin} %{plugin} 2>&1 | FileCheck %s --check-prefix=TWO
// RUN: cp %fixtures/libExamplePlugin.so %t.so
// RUN: not tenon-opt %s --plugin %t.so -o %t.so
// RUN: cmp %fixtures/libExamplePlugin.so %t.so

// IDLE: --plugin serves only {{.*}} --tenon-phases=plugins=LIB.so
// ABSENT: error: cannot load the plug-in {{.*}}.absent: No such file
// TWO: error: found 2 of --plugin; expected one

// CHECK-LABEL: @main
// CHECK-NEXT: stablehlo.logistic
// CHECK-NEXT: arith.constant dense<2.0
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: stablehlo.custom_call @example.scale
// KEPT: stablehlo.composite "example.sigmoid"
// KEPT-COUNT-2: stablehlo.custom_call @example.scale
!t = tensor<4xf32>
func.func @main(%x: !t) -> !t {
  %0 = stablehlo.composite "example.sigmoid" %x {decomposition = @same, version = 1 : i32} : (!t) -> !t
  %1 = stablehlo.custom_call @example.scale(%0) {api_version = 4 : i32, backend_config = {factor = 2.0 : f32}} : (!t) -> !t
  // It has no factor, so the handler declines.
  %2 = stablehlo.custom_call @example.scale(%1) : (!t) -> !t
  return %2 : !t
}

func.func private @same(%x: !t) -> !t {
  return %x : !t
}
