// tests/python/driver/test_cache.py has the tests that need no C++.
#include "Driver/Cache/BuildIds.h"
#include "Driver/Cache/Key.h"
#include "tenon/Compiler.h"

#include "llvm/Support/FileSystem.h"

#include <gtest/gtest.h>

#include <set>

using namespace tenon;

namespace {

/// In every other test each compilation is fresh, and the user's cache is left alone.
[[maybe_unused]] const int kCacheIsOff = setenv("TENON_CACHE_SIZE", "0", /*replace=*/1);

class CacheTest : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_FALSE(llvm::sys::fs::createUniqueDirectory("tenon-cache", folder));
    setenv("TENON_CACHE_DIR", (folder + "/cache").str().c_str(), /*replace=*/1);
    setenv("TENON_CACHE_SIZE", "1M", /*replace=*/1);
  }

  void TearDown() override {
    setenv("TENON_CACHE_SIZE", "0", /*replace=*/1);
    llvm::sys::fs::remove_directories(folder);
  }

  llvm::SmallString<128> folder;
};

TEST_F(CacheTest, AHitHasTheReportThatTheFirstCallerDidNotAskFor) {
  llvm::MemoryBufferRef source(R"(
    func.func private @plain(%x: tensor<f32>) -> tensor<f32> { return %x : tensor<f32> }
    func.func @main(%x: tensor<f32>) -> tensor<f32> {
      %y = stablehlo.composite "my.op" %x {decomposition = @plain, version = 3 : i32}
          : (tensor<f32>) -> tensor<f32>
      return %y : tensor<f32>
    })",
                               "model.mlir");
  DispatchReport fresh, cached;
  std::shared_ptr<Library> first, second;
  ASSERT_EQ(toString(compile(source).moveInto(first)), "");
  ASSERT_EQ(toString(compile(source, {.report = &cached}).moveInto(second)), "");
  ASSERT_EQ(toString(compile(source, {.cache = false, .report = &fresh}).takeError()), "");
  EXPECT_TRUE(cached.isCached);
  EXPECT_FALSE(fresh.isCached);
  EXPECT_TRUE(first->bytes() == second->bytes());
  ASSERT_EQ(cached.ops.size(), 1u);
  EXPECT_EQ(cached.ops[0].name, "my.op");
  EXPECT_EQ(cached.ops[0].version, 3);
  EXPECT_EQ(cached.ops[0].location, fresh.ops[0].location);
  EXPECT_EQ(cached.ops[0].handledBy->str(), "decomposition @plain");
}

TEST(CacheKey, TellsCallingConventionsApart) {
  std::vector<CallingConvention> conventions = {{},
                                                {.platforms = {"cpu", "cuda"}},
                                                {.platforms = {"cuda", "cpu"}},
                                                {.platforms = {"cpucuda"}},
                                                {.arguments = {{std::nullopt, {2}}}},
                                                {.arguments = {{std::nullopt, {3}}}},
                                                {.arguments = {{parseElementName("f32"), {3}}}},
                                                {.kept = {0}},
                                                {.kept = {1}}};
  std::set<Digest> digests;
  for (const CallingConvention &convention : conventions)
    digests.insert(digestSource({"text", "name"}, convention));
  EXPECT_EQ(digests.size(), conventions.size());
}

TEST(CacheKey, CoversTheLibrariesThatTheCompilerRunsOn) {
  auto libm = getBuildIds("libm.so.6");
  ASSERT_TRUE(libm && getCompilerBuildIds());
  EXPECT_TRUE(llvm::is_contained(*getCompilerBuildIds(), libm->front()));
  EXPECT_FALSE(getBuildIds("libnot-loaded.so"));
}

} // namespace
