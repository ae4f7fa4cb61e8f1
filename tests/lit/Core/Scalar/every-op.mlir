// RUN: tenon-opt %s --stablehlo-scalars-to-arith \
// RUN:   | FileCheck %s --implicit-check-not=stablehlo. --implicit-check-not=chlo.

// Every op that the pass maps, with the ops that mark its lowering. tests/unit/ScalarCasesTest.cpp
// fails if one is missing here. The values are checked in tests/python.

!p = tensor<i1>
!i = tensor<i32>
!f = tensor<f32>
!z = tensor<complex<f32>>

// CHECK-LABEL: @abs(
func.func @abs(%i: !i, %f: !f, %z: !z) {
  // CHECK: math.absi
  stablehlo.abs %i : !i
  // CHECK: math.absf
  stablehlo.abs %f : !f
  // CHECK: complex.abs
  stablehlo.abs %z : (!z) -> !f
  return
}

// CHECK-LABEL: @add(
func.func @add(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.addi
  stablehlo.add %i, %i : !i
  // CHECK: arith.addf
  stablehlo.add %f, %f : !f
  // CHECK: complex.add
  stablehlo.add %z, %z : !z
  return
}

// CHECK-LABEL: @and(
func.func @and(%i: !i) {
  // CHECK: arith.andi
  stablehlo.and %i, %i : !i
  return
}

// CHECK-LABEL: @atan2(
func.func @atan2(%f: !f, %z: !z) {
  // CHECK: math.atan2
  stablehlo.atan2 %f, %f : !f
  // CHECK: complex.atan2
  stablehlo.atan2 %z, %z : !z
  return
}

// CHECK-LABEL: @bitcast_convert(
func.func @bitcast_convert(%i: !i, %f: !f) {
  // CHECK: arith.bitcast {{.*}} i32 to f32
  stablehlo.bitcast_convert %i : (!i) -> !f
  // CHECK: arith.bitcast {{.*}} f32 to i32
  stablehlo.bitcast_convert %f : (!f) -> !i
  return
}

// CHECK-LABEL: @cbrt(
func.func @cbrt(%f: !f, %z: !z) {
  // CHECK: math.cbrt {{.*}} f32
  stablehlo.cbrt %f : !f
  // CHECK: math.cbrt {{.*}} f64
  stablehlo.cbrt %z : !z
  return
}

// CHECK-LABEL: @ceil(
func.func @ceil(%f: !f) {
  // CHECK: math.ceil
  stablehlo.ceil %f : !f
  return
}

// CHECK-LABEL: @clamp(
func.func @clamp(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.maxsi
  // CHECK: arith.minsi
  stablehlo.clamp %i, %i, %i : !i
  // CHECK: arith.maximumf
  // CHECK: arith.minimumf
  stablehlo.clamp %f, %f, %f : !f
  // CHECK: arith.cmpf ogt
  // CHECK: arith.cmpf olt
  stablehlo.clamp %z, %z, %z : !z
  return
}

// CHECK-LABEL: @compare(
func.func @compare(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.cmpi slt
  stablehlo.compare LT, %i, %i : (!i, !i) -> !p
  // CHECK: arith.cmpf une
  stablehlo.compare NE, %f, %f : (!f, !f) -> !p
  // CHECK: complex.eq
  stablehlo.compare EQ, %z, %z : (!z, !z) -> !p
  return
}

// CHECK-LABEL: @complex(
func.func @complex(%f: !f) {
  // CHECK: complex.create
  stablehlo.complex %f, %f : !z
  return
}

// CHECK-LABEL: @convert(
func.func @convert(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.sitofp
  stablehlo.convert %i : (!i) -> !f
  // CHECK: arith.fptosi
  stablehlo.convert %f : (!f) -> !i
  // CHECK: complex.re
  stablehlo.convert %z : (!z) -> !f
  return
}

// CHECK-LABEL: @cosine(
func.func @cosine(%f: !f, %z: !z) {
  // CHECK: math.cos
  stablehlo.cosine %f : !f
  // CHECK: complex.cos
  stablehlo.cosine %z : !z
  return
}

// CHECK-LABEL: @count_leading_zeros(
func.func @count_leading_zeros(%i: !i) {
  // CHECK: math.ctlz
  stablehlo.count_leading_zeros %i : !i
  return
}

// CHECK-LABEL: @divide(
func.func @divide(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.divsi
  stablehlo.divide %i, %i : !i
  // CHECK: arith.divf
  stablehlo.divide %f, %f : !f
  // CHECK: complex.div
  stablehlo.divide %z, %z : !z
  return
}

// CHECK-LABEL: @exponential(
func.func @exponential(%f: !f, %z: !z) {
  // CHECK: math.exp
  stablehlo.exponential %f : !f
  // CHECK: complex.exp
  stablehlo.exponential %z : !z
  return
}

// CHECK-LABEL: @exp2(
func.func @exp2(%f: !f, %z: !z) {
  // CHECK: math.exp2 %{{.*}} : f32
  stablehlo.exp2 %f : !f
  // CHECK: math.exp2 %{{.*}} : f64
  stablehlo.exp2 %z : !z
  return
}

// CHECK-LABEL: @log2(
func.func @log2(%f: !f, %z: !z) {
  // CHECK: math.log2 %{{.*}} : f32
  stablehlo.log2 %f : !f
  // CHECK: math.log2 %{{.*}} : f64
  stablehlo.log2 %z : !z
  return
}

// CHECK-LABEL: @fma(
func.func @fma(%f: !f) {
  // CHECK: math.fma
  stablehlo.fma %f, %f, %f : !f
  return
}

// CHECK-LABEL: @exponential_minus_one(
func.func @exponential_minus_one(%f: !f, %z: !z) {
  // CHECK: math.expm1
  stablehlo.exponential_minus_one %f : !f
  // CHECK: complex.expm1
  stablehlo.exponential_minus_one %z : !z
  return
}

// CHECK-LABEL: @floor(
func.func @floor(%f: !f) {
  // CHECK: math.floor
  stablehlo.floor %f : !f
  return
}

// CHECK-LABEL: @imag(
func.func @imag(%f: !f, %z: !z) {
  // CHECK: arith.constant 0.0
  stablehlo.imag %f : !f
  // CHECK: complex.im
  stablehlo.imag %z : (!z) -> !f
  return
}

// CHECK-LABEL: @is_finite(
func.func @is_finite(%f: !f) {
  // CHECK: math.absf
  // CHECK: arith.cmpf olt
  stablehlo.is_finite %f : (!f) -> !p
  return
}

// CHECK-LABEL: @log(
func.func @log(%f: !f, %z: !z) {
  // CHECK: math.log
  stablehlo.log %f : !f
  // CHECK: complex.log
  stablehlo.log %z : !z
  return
}

// CHECK-LABEL: @log_plus_one(
func.func @log_plus_one(%f: !f, %z: !z) {
  // CHECK: math.log1p
  stablehlo.log_plus_one %f : !f
  // CHECK: complex.log1p
  stablehlo.log_plus_one %z : !z
  return
}

// CHECK-LABEL: @logistic(
func.func @logistic(%f: !f, %z: !z) {
  // CHECK: math.exp {{.*}} f32
  // CHECK: arith.divf
  stablehlo.logistic %f : !f
  // CHECK: math.exp {{.*}} f64
  // CHECK: complex.create
  stablehlo.logistic %z : !z
  return
}

// CHECK-LABEL: @maximum(
func.func @maximum(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.maxsi
  stablehlo.maximum %i, %i : !i
  // CHECK: arith.maximumf
  stablehlo.maximum %f, %f : !f
  // CHECK: arith.cmpf ogt
  stablehlo.maximum %z, %z : !z
  return
}

// CHECK-LABEL: @minimum(
func.func @minimum(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.minsi
  stablehlo.minimum %i, %i : !i
  // CHECK: arith.minimumf
  stablehlo.minimum %f, %f : !f
  // CHECK: arith.cmpf olt
  stablehlo.minimum %z, %z : !z
  return
}

// CHECK-LABEL: @multiply(
func.func @multiply(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.muli
  stablehlo.multiply %i, %i : !i
  // CHECK: arith.mulf
  stablehlo.multiply %f, %f : !f
  // CHECK: complex.mul
  stablehlo.multiply %z, %z : !z
  return
}

// CHECK-LABEL: @negate(
func.func @negate(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.subi
  stablehlo.negate %i : !i
  // CHECK: arith.negf
  stablehlo.negate %f : !f
  // CHECK: complex.neg
  stablehlo.negate %z : !z
  return
}

// CHECK-LABEL: @not(
func.func @not(%i: !i) {
  // CHECK: arith.constant -1
  // CHECK: arith.xori
  stablehlo.not %i : !i
  return
}

// CHECK-LABEL: @or(
func.func @or(%i: !i) {
  // CHECK: arith.ori
  stablehlo.or %i, %i : !i
  return
}

// CHECK-LABEL: @popcnt(
func.func @popcnt(%i: !i) {
  // CHECK: math.ctpop
  stablehlo.popcnt %i : !i
  return
}

// CHECK-LABEL: @power(
func.func @power(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.muli
  stablehlo.power %i, %i : !i
  // CHECK: math.powf
  stablehlo.power %f, %f : !f
  // CHECK: complex.pow
  stablehlo.power %z, %z : !z
  return
}

// CHECK-LABEL: @real(
func.func @real(%z: !z) {
  // CHECK: complex.re
  stablehlo.real %z : (!z) -> !f
  return
}

// CHECK-LABEL: @reduce_precision(
func.func @reduce_precision(%f: !f) {
  // CHECK: arith.constant 13
  // CHECK: arith.shli
  stablehlo.reduce_precision %f, format = e5m10 : !f
  return
}

// CHECK-LABEL: @remainder(
func.func @remainder(%i: !i, %f: !f) {
  // CHECK: arith.remsi
  stablehlo.remainder %i, %i : !i
  // CHECK: arith.remf
  stablehlo.remainder %f, %f : !f
  return
}

// CHECK-LABEL: @round_nearest_afz(
func.func @round_nearest_afz(%f: !f) {
  // CHECK: math.round %
  stablehlo.round_nearest_afz %f : !f
  return
}

// CHECK-LABEL: @round_nearest_even(
func.func @round_nearest_even(%f: !f) {
  // CHECK: math.roundeven
  stablehlo.round_nearest_even %f : !f
  return
}

// CHECK-LABEL: @rsqrt(
func.func @rsqrt(%f: !f, %z: !z) {
  // CHECK: math.rsqrt
  stablehlo.rsqrt %f : !f
  // CHECK: complex.rsqrt
  stablehlo.rsqrt %z : !z
  return
}

// CHECK-LABEL: @select(
func.func @select(%p: !p, %i: !i, %f: !f) {
  // CHECK: arith.select {{.*}} : i32
  stablehlo.select %p, %i, %i : !p, !i
  // CHECK: arith.select {{.*}} : f32
  stablehlo.select %p, %f, %f : !p, !f
  return
}

// CHECK-LABEL: @shift_left(
func.func @shift_left(%i: !i) {
  // CHECK: arith.shli
  // CHECK: arith.select
  stablehlo.shift_left %i, %i : !i
  return
}

// CHECK-LABEL: @shift_right_arithmetic(
func.func @shift_right_arithmetic(%i: !i) {
  // CHECK: arith.minui
  // CHECK: arith.shrsi
  stablehlo.shift_right_arithmetic %i, %i : !i
  return
}

// CHECK-LABEL: @shift_right_logical(
func.func @shift_right_logical(%i: !i) {
  // CHECK: arith.shrui
  // CHECK: arith.select
  stablehlo.shift_right_logical %i, %i : !i
  return
}

// CHECK-LABEL: @sign(
func.func @sign(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.shrsi
  stablehlo.sign %i : !i
  // CHECK: math.copysign
  stablehlo.sign %f : !f
  // CHECK: complex.sign
  stablehlo.sign %z : !z
  return
}

// CHECK-LABEL: @sine(
func.func @sine(%f: !f, %z: !z) {
  // CHECK: math.sin
  stablehlo.sine %f : !f
  // CHECK: complex.sin
  stablehlo.sine %z : !z
  return
}

// CHECK-LABEL: @sqrt(
func.func @sqrt(%f: !f, %z: !z) {
  // CHECK: math.sqrt
  stablehlo.sqrt %f : !f
  // CHECK: complex.sqrt
  stablehlo.sqrt %z : !z
  return
}

// CHECK-LABEL: @subtract(
func.func @subtract(%i: !i, %f: !f, %z: !z) {
  // CHECK: arith.subi
  stablehlo.subtract %i, %i : !i
  // CHECK: arith.subf
  stablehlo.subtract %f, %f : !f
  // CHECK: complex.sub
  stablehlo.subtract %z, %z : !z
  return
}

// CHECK-LABEL: @tan(
func.func @tan(%f: !f, %z: !z) {
  // CHECK: math.tan %
  stablehlo.tan %f : !f
  // CHECK: complex.tan %
  stablehlo.tan %z : !z
  return
}

// CHECK-LABEL: @tanh(
func.func @tanh(%f: !f, %z: !z) {
  // CHECK: math.tanh
  stablehlo.tanh %f : !f
  // CHECK: complex.tanh
  stablehlo.tanh %z : !z
  return
}

// CHECK-LABEL: @xor(
func.func @xor(%i: !i) {
  // CHECK: arith.xori
  stablehlo.xor %i, %i : !i
  return
}

// CHECK-LABEL: @chlo_acos(
func.func @chlo_acos(%f: !f, %z: !z) {
  // CHECK: math.acos %
  chlo.acos %f : !f -> !f
  // CHECK: complex.create
  chlo.acos %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_acosh(
func.func @chlo_acosh(%f: !f, %z: !z) {
  // CHECK: math.acosh %
  chlo.acosh %f : !f -> !f
  // CHECK: complex.create
  chlo.acosh %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_asin(
func.func @chlo_asin(%f: !f, %z: !z) {
  // CHECK: math.asin %
  chlo.asin %f : !f -> !f
  // CHECK: complex.create
  chlo.asin %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_asinh(
func.func @chlo_asinh(%f: !f, %z: !z) {
  // CHECK: math.asinh %
  chlo.asinh %f : !f -> !f
  // CHECK: complex.create
  chlo.asinh %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_atan(
func.func @chlo_atan(%f: !f, %z: !z) {
  // CHECK: math.atan %
  chlo.atan %f : !f -> !f
  // CHECK: complex.create
  chlo.atan %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_atanh(
func.func @chlo_atanh(%f: !f, %z: !z) {
  // CHECK: math.atanh %
  chlo.atanh %f : !f -> !f
  // CHECK: complex.create
  chlo.atanh %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_bessel_i1e(
func.func @chlo_bessel_i1e(%f: !f) {
  // CHECK: arith.extf {{.*}} to f64
  // CHECK: math.copysign
  // CHECK: arith.truncf {{.*}} to f32
  chlo.bessel_i1e %f : !f -> !f
  return
}

// CHECK-LABEL: @chlo_conj(
func.func @chlo_conj(%z: !z) {
  // CHECK: complex.conj
  chlo.conj %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_cosh(
func.func @chlo_cosh(%f: !f, %z: !z) {
  // CHECK: math.cosh %
  chlo.cosh %f : !f -> !f
  // CHECK: complex.create
  chlo.cosh %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_digamma(
func.func @chlo_digamma(%f: !f) {
  // CHECK: arith.extf {{.*}} to f64
  // CHECK: math.log
  // CHECK: arith.truncf {{.*}} to f32
  chlo.digamma %f : !f -> !f
  return
}

// CHECK-LABEL: @chlo_erf(
func.func @chlo_erf(%f: !f) {
  // CHECK: math.erf %
  chlo.erf %f : !f -> !f
  return
}

// CHECK-LABEL: @chlo_erf_inv(
func.func @chlo_erf_inv(%f: !f) {
  // CHECK: math.log
  // CHECK: math.sqrt
  chlo.erf_inv %f : !f -> !f
  return
}

// CHECK-LABEL: @chlo_erfc(
func.func @chlo_erfc(%f: !f) {
  // CHECK: math.erfc
  chlo.erfc %f : !f -> !f
  return
}

// CHECK-LABEL: @chlo_is_inf(
func.func @chlo_is_inf(%f: !f) {
  // CHECK: math.absf
  // CHECK: arith.constant 0x7F800000
  // CHECK: arith.cmpf oeq
  chlo.is_inf %f : !f -> !p
  return
}

// CHECK-LABEL: @chlo_is_neg_inf(
func.func @chlo_is_neg_inf(%f: !f) {
  // CHECK: arith.constant 0xFF800000
  // CHECK: arith.cmpf oeq
  chlo.is_neg_inf %f : !f -> !p
  return
}

// CHECK-LABEL: @chlo_is_pos_inf(
func.func @chlo_is_pos_inf(%f: !f) {
  // CHECK: arith.constant 0x7F800000
  // CHECK: arith.cmpf oeq
  chlo.is_pos_inf %f : !f -> !p
  return
}

// CHECK-LABEL: @chlo_lgamma(
func.func @chlo_lgamma(%f: !f) {
  // CHECK: arith.extf {{.*}} to f64
  // CHECK: math.log
  // CHECK: arith.truncf {{.*}} to f32
  chlo.lgamma %f : !f -> !f
  return
}

// CHECK-LABEL: @chlo_mulhi(
func.func @chlo_mulhi(%i: !i) {
  // CHECK: arith.mulsi_extended
  chlo.mulhi %i, %i : !i, !i -> !i
  return
}

// CHECK-LABEL: @chlo_next_after(
func.func @chlo_next_after(%f: !f) {
  // CHECK: arith.bitcast {{.*}} f32 to i32
  // CHECK: arith.addi
  // CHECK: arith.bitcast {{.*}} i32 to f32
  chlo.next_after %f, %f : !f, !f -> !f
  return
}

// CHECK-LABEL: @chlo_polygamma(
func.func @chlo_polygamma(%f: !f) {
  // CHECK: arith.extf {{.*}} to f64
  // CHECK: math.exp
  // CHECK: arith.truncf {{.*}} to f32
  chlo.polygamma %f, %f : !f, !f -> !f
  return
}

// CHECK-LABEL: @chlo_sinh(
func.func @chlo_sinh(%f: !f, %z: !z) {
  // CHECK: math.sinh %
  chlo.sinh %f : !f -> !f
  // CHECK: complex.create
  chlo.sinh %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_square(
func.func @chlo_square(%f: !f, %z: !z) {
  // CHECK: arith.mulf
  chlo.square %f : !f -> !f
  // CHECK: complex.create
  chlo.square %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_tan(
func.func @chlo_tan(%f: !f, %z: !z) {
  // CHECK: math.tan %
  chlo.tan %f : !f -> !f
  // CHECK: complex.tan %
  chlo.tan %z : !z -> !z
  return
}

// CHECK-LABEL: @chlo_zeta(
func.func @chlo_zeta(%f: !f) {
  // CHECK: arith.extf {{.*}} to f64
  // CHECK: math.exp
  // CHECK: arith.truncf {{.*}} to f32
  chlo.zeta %f, %f : !f, !f -> !f
  return
}
