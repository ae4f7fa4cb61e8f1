#include "tenon/Build.h"

#include "xla/ffi/api/c_api.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Program.h"

#include <fstream>
#include <gtest/gtest.h>

using namespace llvm;
using namespace tenon;

namespace {

constexpr StringLiteral kProgram = R"(
  func.func @main() -> tensor<i32> {
    %0 = stablehlo.custom_call @answer() {api_version = 4 : i32} : () -> tensor<i32>
    return %0 : tensor<i32>
  })";

Expected<std::shared_ptr<Library>> compileWith(NativeKernel kernel) {
  CompileOptions options;
  options.kernels.push_back({"answer", std::nullopt, std::move(kernel)});
  return compile(MemoryBufferRef(kProgram, "test"), options);
}

int32_t call(const Library &library) {
  int32_t result = 0;
  EXPECT_EQ(toString(library.call({}, {&result})), "");
  return result;
}

XLA_FFI_Error *copyData(XLA_FFI_CallFrame *frame) {
  if (auto *extension = reinterpret_cast<XLA_FFI_Metadata_Extension *>(frame->extension_start)) {
    extension->metadata->api_version = frame->api->api_version;
    return nullptr;
  }
  XLA_FFI_TypeId type = {NativeKernel::Address::kDataTypeId};
#if XLA_FFI_API_MINOR < 4
  XLA_FFI_ExecutionContext_Get_Args request = {sizeof request, nullptr, frame->ctx, &type};
  auto *get = frame->api->XLA_FFI_ExecutionContext_Get;
#else
  XLA_FFI_InvokeContext_Get_Args request = {sizeof request, nullptr, frame->ctx, &type};
  auto *get = frame->api->XLA_FFI_InvokeContext_Get;
#endif
  if (XLA_FFI_Error *error = get(&request))
    return error;
  std::memcpy(static_cast<XLA_FFI_Buffer *>(frame->rets.rets[0])->data, request.data, 4);
  return nullptr;
}

std::shared_ptr<Library> compileWithData(std::shared_ptr<void> data) {
  return cantFail(compileWith({NativeKernel::Address{
      .name = "copy", .execute = reinterpret_cast<void *>(copyData), .data = std::move(data)}}));
}

TEST(NativeKernel, DataLastsAsLongAsTheLibrary) {
  auto data = std::make_shared<int32_t>(42);
  std::weak_ptr<int32_t> watcher = data;
  std::shared_ptr<Library> first = compileWithData(std::move(data));
  std::shared_ptr<Library> second = compileWithData(std::make_shared<int32_t>(7));
  EXPECT_EQ(call(*first), 42);
  EXPECT_EQ(call(*second), 7);
  EXPECT_FALSE(watcher.expired());
  first.reset();
  EXPECT_TRUE(watcher.expired());
}

TEST(NativeKernel, AnAddressStaysInItsProcess) {
  std::shared_ptr<Library> library = compileWithData(std::make_shared<int32_t>(1));
  EXPECT_TRUE(StringRef(toString(save(*library, "/dev/null"))).contains("the kernel 'copy'"));
  EXPECT_TRUE(StringRef(toString(Library::load(library->bytes()).takeError()))
                  .contains("'copy' is an address in the process that compiled the library"));
}

TEST(NativeKernel, ObjectCodeNeedsOnlyTheLibrariesThatItUses) {
  SmallString<128> folder;
  ASSERT_FALSE(sys::fs::createUniqueDirectory("tenon-test", folder));
  scope_exit remove([&] { sys::fs::remove_directories(folder); });
  std::string source = (folder + "/kernel.c").str(), object = (folder + "/kernel.o").str();
  std::ofstream(source) << R"(
    #include "xla/ffi/api/c_api.h"
    int absent(void); unsigned long adler32(unsigned long, const char *, unsigned);
    static int *result(XLA_FFI_CallFrame *f) { return ((XLA_FFI_Buffer *)f->rets.rets[0])->data; }
    void *good(XLA_FFI_CallFrame *frame) { *result(frame) = adler32(1, "a", 1); return 0; }
    void *bad(XLA_FFI_CallFrame *frame) { *result(frame) = absent(); return 0; })";
  ASSERT_EQ(
      sys::ExecuteAndWait(TENON_C_COMPILER, {"cc", "-c", "-fPIC", "-ffunction-sections", "-isystem",
                                             TENON_FFI_HEADERS, source, "-o", object}),
      0);
  std::unique_ptr<MemoryBuffer> code = std::move(*MemoryBuffer::getFile(object));
  auto link = [&](const char *symbol) {
    return compileWith({NativeKernel::Object{
        code->getBuffer(), symbol, {{"libz.so.1", {"adler32"}}, {"libabsent.so.1", {"absent"}}}}});
  };
  Expected<std::shared_ptr<Library>> good = link("good");
  ASSERT_EQ(toString(good.takeError()), "");
  EXPECT_EQ(call(**good), 0x620062);
  EXPECT_TRUE(StringRef(toString(link("bad").takeError())).contains("libabsent.so.1"));

  CompileOptions options{.target = "aarch64-linux-gnu"};
  options.kernels = {{"answer", std::nullopt, {NativeKernel::Object{code->getBuffer(), "good"}}}};
  EXPECT_EQ(toString(build({{"", {kProgram, "test"}}}, (folder + "/model.so").str(), options)),
            "the kernel 'good' has no code for aarch64-unknown-linux-gnu");
}

TEST(NativeKernel, ParsesASpecification) {
  NativeKernelSpec spec = cantFail(NativeKernelSpec::parse("my.op@2=/a:b/./lib=1.so:Run"));
  EXPECT_EQ(spec.name, "my.op");
  EXPECT_EQ(spec.version, 2);
  EXPECT_EQ(std::get<NativeKernel::File>(spec.kernel.source).path, "/a:b/lib=1.so");
  EXPECT_EQ(std::get<NativeKernel::File>(spec.kernel.source).symbol, "Run");

  spec = cantFail(NativeKernelSpec::parse("op=libsystem.so.1:Run"));
  EXPECT_EQ(spec.version, std::nullopt);
  EXPECT_EQ(std::get<NativeKernel::File>(spec.kernel.source).path, "libsystem.so.1");

  for (StringRef text : {"", "op", "op=a.so", "op=a.so:", "op=:f", "=a.so:f", "op@=a.so:f",
                         "op@x=a.so:f", "op@-1=a.so:f", "op@9999999999=a.so:f"})
    EXPECT_NE(toString(NativeKernelSpec::parse(text).takeError()), "") << text.str();
}

} // namespace
