// Constants, extents, captured values and cancellation, in running code.
#include "Backend.h"

#include "llvm/ADT/StringExtras.h"

#include <numeric>
#include <thread>

using namespace tenon;
using namespace tenon::test;

using Bytes = std::vector<uint8_t>;

static Bytes getConstant(const std::string &value, const std::string &type, size_t size,
                         const std::string &resources = "") {
  auto library = loadFused("func.func @exp() -> " + type + " { %0 = tenon.constant " + value +
                           " : " + type + " return %0 : " + type + " }" + resources);
  Bytes bytes(size, 0xaa);
  EXPECT_EQ(getMessage(library->call({}, {bytes.data()})), "");
  return bytes;
}

static std::string getResource(const std::string &hex) {
  return "{-# dialect_resources: { builtin: { blob: \"0x08000000" + hex + "\" } } #-}";
}

TEST(Host, ConstantsHaveTheirMemoryForm) {
  EXPECT_EQ(getConstant("dense<[true, false, true]>", "tensor<3xi1>", 3), (Bytes{1, 0, 1}));
  EXPECT_EQ(getConstant("dense<true>", "tensor<3xi1>", 3), (Bytes{1, 1, 1}));
  EXPECT_EQ(getConstant("dense<[-1, 7]>", "tensor<2xi4>", 2), (Bytes{0xf, 7}));
  EXPECT_EQ(getConstant("dense<258>", "tensor<2xui16>", 4), (Bytes{2, 1, 2, 1}));
  EXPECT_EQ(getConstant("dense<1.0>", "tensor<bf16>", 2), (Bytes{0x80, 0x3f}));
  EXPECT_EQ(getConstant("dense<(0.0, 2.0)>", "tensor<complex<f32>>", 8),
            (Bytes{0, 0, 0, 0, 0, 0, 0, 0x40}));
  EXPECT_EQ(getConstant("dense<>", "tensor<0x3xf32>", 1), Bytes{0xaa});
  EXPECT_EQ(getConstant("dense_resource<blob>", "tensor<2xi8>", 2, getResource("0509")),
            (Bytes{5, 9}));
}

TEST(Host, LargeConstantIsReachable) {
  Bytes bytes(300000);
  std::iota(bytes.begin(), bytes.end(), 0);
  EXPECT_EQ(getConstant("dense_resource<blob>", "tensor<300000xi8>", bytes.size(),
                        getResource(llvm::toHex(bytes))),
            bytes);
  EXPECT_EQ(getConstant("dense<0x0707>", "tensor<50001xi16>", 100002), Bytes(100002, 7));
}

TEST(Host, RefusesConstantsThatCannotBeStored) {
  auto getComplaint = [](const std::string &value, const std::string &type) {
    return getMessage(compileFused("func.func @f() -> " + type + " { %0 = tenon.constant " + value +
                                   " : " + type + " return %0 : " + type + " }")
                          .takeError());
  };
  EXPECT_CONTAINS(getComplaint("dense_resource<elided>", "tensor<4xf32>"), "has 0 bytes of data");
  EXPECT_CONTAINS(getComplaint("dense<0.0>", "tensor<1000000000000xf32>"), "too large");
  EXPECT_CONTAINS(getComplaint("dense<1>", "tensor<i128>"), "cannot take or return");
}

TEST(Host, ExtentsRoundDownAndUp) {
  auto library = loadFused(R"(
    func.func @main(%x: tensor<?xi8, affine_map<()[s0] -> (s0)>>) -> tensor<3xi64> {
      %0 = tenon.extent affine_map<()[s0] -> ((s0 - 9) floordiv 4)>
      %1 = tenon.extent affine_map<()[s0] -> ((s0 - 9) ceildiv 4)>
      %2 = tenon.extent affine_map<()[s0] -> ((s0 - 9) mod 4)>
      %3 = tensor.from_elements %0, %1, %2 : tensor<3xi64>
      return %3 : tensor<3xi64>
    })");
  using Found = std::array<int64_t, 3>;
  for (auto [length, expected] : {std::pair{int64_t(2), Found{-2, -1, 1}}, {15, Found{1, 2, 2}}}) {
    Found found;
    ASSERT_EQ(getMessage(library->call({{TENON_I8, {length}}}, {found.data()})), "");
    EXPECT_EQ(found, expected);
  }
}

TEST(Host, RefusesSymbolThatNoArgumentGives) {
  EXPECT_CONTAINS(getMessage(compileFused(R"(
    func.func @main() -> tensor<i64> {
      %0 = tenon.extent affine_map<()[s0] -> (s0 + 1)>
      %1 = tensor.from_elements %0 : tensor<i64>
      return %1 : tensor<i64>
    })")
                                 .takeError()),
                  "no argument has the dimension s0");
}

TEST(Host, TasksSeeScalarsAndVectorsFromAbove) {
  auto library = loadFused(R"(
    !t = tensor<3x4xf32>
    tenon.kernel @k loop { ^bb0(%a: !t): tenon.yield %a : !t }
    func.func @main(%a: !t) -> !t {
      %0 = tenon.launch @k(%a) : (!t) -> !t
      return %0 : !t
    })",
                           R"(
    func.func private @k(%a: !llvm.ptr {llvm.noalias}, %out: !llvm.ptr {llvm.noalias}) {
      %three = arith.constant 3 : i64
      %row = llvm.load %a {alignment = 4} : !llvm.ptr -> vector<4xf32>
      %last = vector.extract %row[3] : f32 from vector<4xf32>
      %first = vector.broadcast %last : f32 to vector<4xf32>
      %large = arith.cmpf oge, %row, %first : vector<4xf32>
      %steps = vector.step : vector<4xindex>
      tenon.parallel %three {
      ^bb0(%i: i64):
        %factor = arith.sitofp %i : i64 to f32
        %factors = vector.broadcast %factor : f32 to vector<4xf32>
        %sum = vector.fma %row, %factors, %first : vector<4xf32>
        %chosen = arith.select %large, %row, %sum : vector<4xi1>, vector<4xf32>
        %half = vector.extract_strided_slice %chosen {offsets = [2], sizes = [2], strides = [1]}
            : vector<4xf32> to vector<2xf32>
        %p = llvm.getelementptr %out[%i] : (!llvm.ptr, i64) -> !llvm.ptr, vector<4xf32>
        llvm.store %chosen, %p {alignment = 4} : vector<4xf32>, !llvm.ptr
        llvm.store %half, %p {alignment = 4} : vector<2xf32>, !llvm.ptr
        tenon.yield
      }
      return
    })");
  std::vector<float> x = {1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 0}, found(12);
  ASSERT_EQ(getMessage(library->call({{TENON_F32, {3, 4}, x.data()}}, {found.data()}, {2})), "");
  EXPECT_EQ(found, (std::vector<float>{4, 4, 4, 4, 7, 4, 7, 4, 10, 4, 10, 4}));
}

TEST(Host, EndlessLoopCanBeCancelled) {
  auto library = loadFused(R"(
    func.func @main() {
      %true = arith.constant true
      scf.while : () -> () { scf.condition(%true) } do { scf.yield }
      return
    })");
  int32_t flag = 0;
  std::jthread canceller([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    std::atomic_ref<int32_t>{flag}.store(1);
  });
  EXPECT_EQ(getMessage(library->call({}, {}, {.cancel = &flag})), "the call was cancelled");
}
