#include "Batch.h"
#include "Library.h"

#include "runtime/native/host.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

using namespace tenon::lapack;

/// An array in memory has a size that fits, unless an extent is zero. The product may then wrap
/// on its way to zero.
static uint64_t multiply(std::span<const int64_t> extents) {
  uint64_t product = 1;
  for (int64_t extent : extents)
    product *= extent;
  return product;
}

static size_t getElementBytes(XLA_FFI_DataType type) {
  if (type == XLA_FFI_DataType_C128)
    return 16;
  return type == XLA_FFI_DataType_F64 || type == XLA_FFI_DataType_C64 ? 8 : 4;
}

Batch::Batch(const Call &call, int32_t threads) : Call(call), threads(threads) {
  std::span<const int64_t> shape = getMatrix().shape;
  batchRank = shape.size() - 2;
  count = multiply(shape.first(batchRank));
  rows = shape[batchRank];
  columns = shape.back();
}

Batch::~Batch() {
  for (void *block : std::span(blocks, blockCount))
    free(block);
}

void Batch::keepShare(int64_t share, int64_t shares) {
  first = count / shares * share + std::min(share, count % shares);
  count = count / shares + (share < count % shares);
  hasLastMatrix = share + 1 == shares;
}

/// OpenBLAS shares out even the smallest symmetric products, which take less than waking a thread.
constexpr double kLeastWorkToShare = 1 << 21;

Batch::ThreadLimit::ThreadLimit(const Batch &batch) {
  run.library = kLibrary;
  run.most_threads = batch.getWork() < kLeastWorkToShare ? 1 : batch.threads;
  if (process)
    process->enter_lapack(&run);
}

Batch::ThreadLimit::~ThreadLimit() {
  if (process)
    process->leave_lapack(&run);
}

int64_t Batch::getStride(const Array &array) const {
  return multiply(array.shape.subspan(batchRank));
}

std::span<char> Batch::getBytes(const Array &array, int64_t index) const {
  size_t size = getStride(array) * getElementBytes(array.type);
  return {static_cast<char *>(array.data) + (first + index) * size, size};
}

void *Batch::allocateBytes(size_t bytes) {
  if (isComplex())
    bytes += (std::max(rows, columns) + 1) * getElementBytes(type);
  void *block = blockCount < std::size(blocks) ? malloc(bytes) : nullptr;
  if (block)
    blocks[blockCount++] = block;
  else
    hasFailedToAllocate = true;
  return block;
}

bool Batch::padResults(int64_t index) {
  for (size_t i = 0; isComplex() && i < results.size(); ++i) {
    if (results[i].type != type || !computes(i))
      continue;
    std::span<char> bytes = getBytes(results[i], index);
    padded[i] = allocateBytes(bytes.size());
    if (!padded[i])
      return false;
    if (updates(i))
      std::ranges::copy(bytes, static_cast<char *>(padded[i]));
  }
  return true;
}

void Batch::restoreResults(int64_t index) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (auto *copy = static_cast<char *>(std::exchange(padded[i], nullptr))) {
      std::span<char> bytes = getBytes(results[i], index);
      std::copy_n(copy, bytes.size(), bytes.data());
    }
  }
}

void Batch::finish(int64_t index, Int info) {
  if (results.back().type == XLA_FFI_DataType_S32)
    *result<Int>(results.size() - 1, index) = info;
  if (info == 0)
    return;
  for (size_t i = 0; i < results.size(); ++i) {
    const Array &array = results[i];
    if (array.type == XLA_FFI_DataType_S32 || !computes(i))
      continue;
    void *start = getBytes(array, index).data();
    size_t bytes = getBytes(array, index).size();
    if (array.type == XLA_FFI_DataType_F32 || array.type == XLA_FFI_DataType_C64)
      std::fill_n(static_cast<float *>(start), bytes / sizeof(float), __builtin_nanf(""));
    else
      std::fill_n(static_cast<double *>(start), bytes / sizeof(double), __builtin_nan(""));
  }
}

static XLA_FFI_Error *createError(XLA_FFI_CallFrame *frame, XLA_FFI_Error_Code code,
                                  const char *message) {
  XLA_FFI_Error_Create_Args args{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, message, code};
  return frame->api->XLA_FFI_Error_Create(&args);
}

static int32_t countThreads(XLA_FFI_CallFrame *frame) {
  // Devices and ranks must get the same bits, whatever processors each has, and run side by side.
  if (tenon_get_run(frame->ctx)->frame->device)
    return 1;
  int64_t threads = 1;
  XLA_FFI_ThreadPool_NumThreads_Args args{XLA_FFI_ThreadPool_NumThreads_Args_STRUCT_SIZE, nullptr,
                                          frame->ctx, &threads};
  frame->api->XLA_FFI_ThreadPool_NumThreads(&args);
  return threads;
}

static std::span<const Array> readArrays(void **buffers, size_t count, std::span<Array> storage) {
  std::span<Array> arrays = storage.first(std::min(count, storage.size()));
  for (Array &array : arrays) {
    auto *buffer = static_cast<XLA_FFI_Buffer *>(*buffers++);
    array = {buffer->dtype, {buffer->dims, static_cast<size_t>(buffer->rank)}, buffer->data};
  }
  return arrays;
}

/// The compiler has checked the names, the types and the values.
static Options readOptions(const XLA_FFI_Attrs &attributes, Routine routine) {
  Options options{};
  for (const Option &option : getOptions(routine)) {
    for (int64_t i = 0; i < attributes.size; ++i) {
      const XLA_FFI_ByteSpan &name = *attributes.names[i];
      if (name.len != strlen(option.name) || memcmp(name.ptr, option.name, name.len) != 0)
        continue;
      void *value = static_cast<XLA_FFI_Scalar *>(attributes.attrs[i])->value;
      options.*option.field =
          option.letters ? *static_cast<uint8_t *>(value) : *static_cast<int32_t *>(value);
    }
  }
  return options;
}

static void prepareResults(const Call &call) {
  for (size_t i = 0; i < call.results.size(); ++i) {
    const Array &result = call.results[i];
    size_t bytes = multiply(result.shape) * getElementBytes(result.type);
    if (bytes == 0)
      continue;
    if (!call.computes(i))
      memset(result.data, 0, bytes);
    else if (call.updates(i) && result.data != call.operands[i].data)
      memcpy(result.data, call.operands[i].data, bytes);
  }
}

/// Threads take shares of the batch, each with a workspace, unless LAPACK has more use for them on
/// one matrix. Fails if memory runs out.
static bool runShares(XLA_FFI_CallFrame *frame, const Call &call, void (*kernel)(Batch &)) {
  // In units of `getWork`. A call of LAPACK takes a while, however small its matrix.
  constexpr double kWorkInShare = 1 << 13, kWorkInCall = 100;
  constexpr int64_t kSharesPerThread = 4;
  int32_t threads = countThreads(frame);
  Batch whole(call, threads);
  int64_t shares = std::min<double>({double(whole.count), double(kSharesPerThread * threads),
                                     whole.count * (whole.getWork() + kWorkInCall) / kWorkInShare});
  if (threads == 1 || shares < 2 || (whole.getWork() >= kLeastWorkToShare && shares < threads)) {
    if (whole.count != 0)
      kernel(whole);
    return !whole.isOutOfMemory();
  }
  std::atomic<bool> isOutOfMemory = false;
  auto run = [&](int64_t share) {
    Batch part(call, /*threads=*/1);
    part.keepShare(share, shares);
    kernel(part);
    if (part.isOutOfMemory())
      isOutOfMemory = true;
  };
  tenon_parallel(
      tenon_get_run(frame->ctx)->frame, shares,
      [](void *closure, int64_t share, int32_t) {
        (*static_cast<decltype(run) *>(closure))(share);
      },
      &run);
  return !isOutOfMemory;
}

XLA_FFI_Error *tenon::lapack::handle(XLA_FFI_CallFrame *frame, Routine routine,
                                     XLA_FFI_DataType type, void (*kernel)(Batch &)) {
  Array operands[kMaxArrays], results[kMaxArrays];
  Call call{routine, type, readArrays(frame->args.args, frame->args.size, operands),
            readArrays(frame->rets.rets, frame->rets.size, results),
            readOptions(frame->attrs, routine)};
  if (Message message; !checkArrays(call, message))
    return createError(frame, XLA_FFI_Error_Code_INVALID_ARGUMENT, message.text);
  prepareResults(call);
  // However many matrices it has, such a call has nothing to compute.
  auto isEmpty = [](const Array &array) { return multiply(array.shape) == 0; };
  if (!std::ranges::all_of(call.results, isEmpty) && !runShares(frame, call, kernel))
    return createError(frame, XLA_FFI_Error_Code_RESOURCE_EXHAUSTED,
                       "there is not enough memory for the workspace");
  return nullptr;
}
