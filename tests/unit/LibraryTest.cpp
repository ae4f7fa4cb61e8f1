#include "Backend.h"
#include "Codegen/Processor.h"

#include <filesystem>
#include <fstream>
#include <malloc.h>
#include <numeric>
#include <thread>

using namespace tenon;
using namespace tenon::test;

static thread_local int64_t allocations;

void *operator new(size_t size) {
  ++allocations;
  return std::malloc(size);
}
void operator delete(void *memory) noexcept { std::free(memory); }

static const std::string &getSumBytes() {
  static const std::string bytes = compileSum();
  return bytes;
}

static void checkSum(const Library &library, int64_t length, int32_t threads) {
  std::vector<int64_t> a(length), b(length, 5), expected(length), found(length);
  std::iota(a.begin(), a.end(), 0);
  std::iota(expected.begin(), expected.end(), 5);
  ASSERT_EQ(getMessage(library.call({{TENON_I64, length, a.data()}, {TENON_I64, length, b.data()}},
                                    {found.data()}, {threads})),
            "");
  ASSERT_EQ(found, expected);
}

static std::string compileConstant(int value) {
  return unwrap(compileFused("func.func @main() -> tensor<i32> { %0 = tenon.constant dense<" +
                             std::to_string(value) + "> : tensor<i32> return %0 : tensor<i32> }"));
}

static int32_t getConstant(const Library &library) {
  int32_t value = -1;
  EXPECT_EQ(getMessage(library.call({}, {&value})), "");
  return value;
}

TEST(Library, DescribesItself) {
  auto library = unwrap(Library::load(getSumBytes()));
  EXPECT_EQ(library->bytes(), getSumBytes());
  EXPECT_EQ(library->functionName(), "main");
  EXPECT_EQ(library->kernelCount(), 2);
  ASSERT_EQ(library->arguments().size(), 2);
  const tenon_type &result = library->results().front();
  EXPECT_EQ(formatType(result.element, getShape(result)), "tensor<?xi64>");
  EXPECT_STREQ(result.formulas[0], "s0");

  CallSizes sizes = unwrap(library->prepare({{TENON_I64, {9}}, {TENON_I64, {9}}}, {3}));
  EXPECT_EQ(sizes.resultShapes.at(0), llvm::SmallVector<int64_t>{9});
  EXPECT_EQ(sizes.workspaceBytes, /*arena*/ 128 + /*shared*/ 128 + /*tasks*/ 3 * 64);
}

TEST(Library, CompilesToTheSameBytesAgain) { EXPECT_TRUE(compileSum() == getSumBytes()); }

TEST(Library, RunsAtAnySizeAndThreadCount) {
  auto library = unwrap(Library::load(getSumBytes()));
  for (int64_t length : {0, 1, 7, 300000, 64})
    for (int32_t threads : {0, 1, 3})
      checkSum(*library, length, threads);
}

TEST(Library, ExplainsWhatIsWrongWithArguments) {
  auto library = unwrap(Library::load(getSumBytes()));
  int64_t data[16] = {};
  auto call = [&](llvm::ArrayRef<Argument> arguments, int32_t threads = 0) {
    int64_t result[16];
    return getMessage(library->call(arguments, {result}, {threads}));
  };
  EXPECT_EQ(call({{TENON_I64, {2}, data}}), "expected 2 arguments, found 1");
  EXPECT_EQ(call({{TENON_I64, {2}, data}, {TENON_F32, {2}, data}}),
            "argument 1 is a tensor<2xf32>, expected a tensor<?xi64>");
  EXPECT_EQ(call({{TENON_I64, {2, 1}, data}, {TENON_I64, {2}, data}}),
            "argument 0 is a tensor<2x1xi64>, expected a tensor<?xi64>");
  EXPECT_CONTAINS(call({{TENON_I64, {2}, data}, {TENON_I64, {3}, data}}),
                  "argument 1 has size 3 in dimension 0, expected 2");
  EXPECT_CONTAINS(call({{TENON_I64, {-2}, data}, {TENON_I64, {-2}, data}}), "at least 0");
  EXPECT_CONTAINS(
      call({{TENON_I64, {2}, reinterpret_cast<char *>(data) + 4}, {TENON_I64, {2}, data}}),
      "aligned to 8 bytes");
  EXPECT_CONTAINS(call({{TENON_I64, {2}, data}, {TENON_I64, {2}, data}}, -1), "threads is -1");
  EXPECT_EQ(call({{TENON_I64, {13}, data}, {TENON_I64, {13}, data}}), "length 13 is 13 %s {2}");
  for (int64_t huge : {int64_t(1) << 59, int64_t(1) << 62})
    EXPECT_CONTAINS(call({{TENON_I64, huge, data}, {TENON_I64, huge, data}}), "overflows");
  int64_t large = int64_t(1) << 50;
  EXPECT_CONTAINS(call({{TENON_I64, large, data}, {TENON_I64, large, data}}), "out of memory");
  checkSum(*library, 5, 2);
}

TEST(Library, RefusesNegativeExtent) {
  auto library = loadFused(R"(
    !in = tensor<?xi8, affine_map<()[s0] -> (s0)>>
    !out = tensor<?xi8, affine_map<()[s0] -> (s0 - 3)>>
    tenon.kernel @k loop { ^bb0(%a: !in): %0 = tenon.reshape %a : !in to !out tenon.yield %0 : !out }
    func.func @main(%a: !in) -> !out {
      %0 = tenon.launch @k(%a) : (!in) -> !out
      return %0 : !out
    })",
                           "func.func private @k(%a: !llvm.ptr, %b: !llvm.ptr) { return }");
  EXPECT_EQ(unwrap(library->prepare({{TENON_I8, {3}}})).resultShapes[0][0], 0);
  EXPECT_CONTAINS(getMessage(library->prepare({{TENON_I8, {2}}}).takeError()),
                  "the size s0 - 3 would be -1");
}

TEST(Library, RepeatedCallAllocatesNothing) {
  auto library = unwrap(Library::load(getSumBytes()));
  std::vector<int64_t> x(100), y(100);
  auto call = [&] {
    llvm::cantFail(library->call({{TENON_I64, {100}, x.data()}, {TENON_I64, {100}, x.data()}},
                                 {y.data()}, {2}));
  };
  call();
  auto before = std::pair(allocations, mallinfo2().uordblks);
  for (int i = 0; i < 100; ++i)
    call();
  EXPECT_EQ(std::pair(allocations, mallinfo2().uordblks), before);
}

TEST(Library, CompilesAndCallsFromSeveralThreads) {
  auto shared = unwrap(Library::load(getSumBytes()));
  std::vector<std::jthread> threads;
  for (int id = 0; id < 4; ++id)
    threads.emplace_back([&, id] {
      EXPECT_EQ(getConstant(*unwrap(Library::load(compileConstant(id)))), id);
      for (int i = 0; i < 200; ++i)
        checkSum(*shared, 100 + id * i, 2);
    });
}

TEST(Library, OverwrittenFileLoadsAnewAndSparesTheOld) {
  TemporaryFolder folder;
  auto first = unwrap(Library::loadFile(folder.write("model.so", compileConstant(1))));
  auto second = unwrap(Library::loadFile(folder.write("model.so", compileConstant(2))));
  folder.write("model.so", "");
  EXPECT_EQ(getConstant(*first), 1);
  EXPECT_EQ(getConstant(*second), 2);
}

TEST(Library, LoadsAndDropsLeaveNothingBehind) {
  auto measure = [] {
    for (int i = 0; i < 500; ++i)
      checkSum(*unwrap(Library::load(getSumBytes())), 8, 2);
    std::ifstream maps("/proc/self/maps");
    return std::tuple(std::count(std::istreambuf_iterator<char>(maps), {}, '\n'),
                      std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}),
                      mallinfo2().uordblks);
  };
  auto [mappings, files, heap] = measure();
  auto [mappingsLater, filesLater, heapLater] = measure();
  EXPECT_EQ(mappingsLater, mappings);
  EXPECT_EQ(filesLater, files);
  EXPECT_LT(heapLater, heap + 8000);
}

TEST(Library, RefusesTruncatedAndForeignFiles) {
  llvm::StringRef bytes = getSumBytes();
  for (size_t size = bytes.size() - 1; size >= 4 && size < bytes.size(); size -= 61) {
    EXPECT_TRUE(Library::isLibrary(bytes.take_front(size)));
    EXPECT_CONTAINS(getMessage(Library::load(bytes.take_front(size)).takeError()), "truncated");
  }
  for (const char *text : {"", "module {}"}) {
    EXPECT_FALSE(Library::isLibrary(text));
    EXPECT_CONTAINS(getMessage(Library::load(text).takeError()), "some other file");
  }
  EXPECT_CONTAINS(getMessage(Library::loadFile("/proc/self/exe").takeError()), "some other file");
  TemporaryFolder folder;
  EXPECT_CONTAINS(getMessage(Library::loadFile(folder.path + "/no.so").takeError()), "no.so");
}

TEST(Library, RunsOnlyWhereItsInstructionsExist) {
  checkSum(*unwrap(Library::load(compileSum("main", "x86-64"))), 9, 2);
  auto library = Library::load(compileSum("main", "x86-64-v4"));
  if (__builtin_cpu_supports("avx512vl"))
    checkSum(*unwrap(std::move(library)), 9, 2);
  else
    EXPECT_CONTAINS(getMessage(library.takeError()), "which this CPU lacks");
}

TEST(Processor, KnowsTheLevels) {
  auto describe = [](const char *cpu) {
    Processor target = unwrap(Processor::get(cpu));
    return std::tuple(target.vectorBytes, target.vectorRegisters, target.hasFma);
  };
  EXPECT_EQ(describe("x86-64-v2"), std::tuple(16, 16, false));
  EXPECT_EQ(describe("x86-64-v3"), std::tuple(32, 16, true));
  EXPECT_EQ(describe("x86-64-v4"), std::tuple(64, 32, true));
  EXPECT_EQ(describe("znver4"), std::tuple(64, 32, true));
  EXPECT_CONTAINS(getMessage(Processor::get("i386").takeError()), "unknown CPU 'i386'");
}
