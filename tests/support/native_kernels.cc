// The handlers of test_native_kernels.py, written as any user of XLA's FFI would write them.
#include "xla/ffi/api/ffi.h"

#include <atomic>
#include <sstream>

namespace ffi = xla::ffi;
using F32 = ffi::Buffer<ffi::F32>;
using F32Result = ffi::ResultBuffer<ffi::F32>;

static std::string journal;
static std::atomic<int> liveCounters;

extern "C" const char *TakeJournal() {
  static std::string taken;
  taken = std::exchange(journal, {});
  return taken.c_str();
}

extern "C" int CountLiveCounters() { return liveCounters; }

template <typename T>
static void printList(std::ostream &out, const T *values, size_t count) {
  out << '[';
  for (size_t i = 0; i < count; ++i)
    out << (i ? "," : "") << +values[i];
  out << ']';
}

static void printValues(std::ostream &out, XLA_FFI_DataType type, const void *data, size_t count) {
  auto print = [&](const char *name, auto zero) {
    printList(out << name, static_cast<const decltype(zero) *>(data), count);
  };
  switch (type) {
  case XLA_FFI_DataType_PRED:
    return print("pred", uint8_t());
  case XLA_FFI_DataType_U8:
    return print("u8", uint8_t());
  case XLA_FFI_DataType_S32:
    return print("s32", int32_t());
  case XLA_FFI_DataType_S64:
    return print("s64", int64_t());
  case XLA_FFI_DataType_F32:
    return print("f32", float());
  case XLA_FFI_DataType_F64:
    return print("f64", double());
  default:
    out << (type == XLA_FFI_DataType_TOKEN ? "token" : "other");
  }
}

static void printAttributes(std::ostream &out, const XLA_FFI_Attrs &attributes) {
  auto text = [](void *span) {
    return std::string(static_cast<XLA_FFI_ByteSpan *>(span)->ptr,
                       static_cast<XLA_FFI_ByteSpan *>(span)->len);
  };
  for (int64_t i = 0; i < attributes.size; ++i) {
    void *value = attributes.attrs[i];
    out << text(attributes.names[i]) << '=';
    if (attributes.types[i] == XLA_FFI_AttrType_STRING) {
      out << text(value);
    } else if (attributes.types[i] == XLA_FFI_AttrType_DICTIONARY) {
      printAttributes(out << "{ ", *static_cast<XLA_FFI_Attrs *>(value));
      out << '}';
    } else if (attributes.types[i] == XLA_FFI_AttrType_SCALAR) {
      auto *scalar = static_cast<XLA_FFI_Scalar *>(value);
      printValues(out << "scalar:", scalar->dtype, scalar->value, 1);
    } else {
      auto *array = static_cast<XLA_FFI_Array *>(value);
      printValues(out, array->dtype, array->data, array->size);
    }
    out << ' ';
  }
}

static size_t countElements(const XLA_FFI_Buffer &buffer) {
  size_t count = 1;
  for (int64_t d = 0; d < buffer.rank; ++d)
    count *= buffer.dims[d];
  return count;
}

static bool answerMetadata(XLA_FFI_CallFrame *frame, int minor) {
  if (auto *extension = reinterpret_cast<XLA_FFI_Metadata_Extension *>(frame->extension_start))
    extension->metadata->api_version = {XLA_FFI_Api_Version_STRUCT_SIZE, nullptr, 0, minor};
  return frame->extension_start;
}

/// Writes a line with all that it is given, and fills each f32 result with 0, 1, 2 and so on.
extern "C" XLA_FFI_Error *Describe(XLA_FFI_CallFrame *frame) {
  if (answerMetadata(frame, XLA_FFI_API_MINOR))
    return nullptr;
  std::ostringstream out;
  printAttributes(out, frame->attrs);
  for (int64_t i = 0; i < frame->args.size; ++i) {
    auto &buffer = *static_cast<XLA_FFI_Buffer *>(frame->args.args[i]);
    printList(out, buffer.dims, buffer.rank);
    printValues(out, buffer.dtype, buffer.data, countElements(buffer));
    out << ' ';
  }
  out << "->";
  for (int64_t i = 0; i < frame->rets.size; ++i) {
    auto &buffer = *static_cast<XLA_FFI_Buffer *>(frame->rets.rets[i]);
    printList(out << ' ', buffer.dims, buffer.rank);
    for (size_t j = 0; buffer.dtype == XLA_FFI_DataType_F32 && j < countElements(buffer); ++j)
      static_cast<float *>(buffer.data)[j] = j;
  }
  journal += out.str() + '\n';
  return nullptr;
}

extern "C" XLA_FFI_Error *TooNew(XLA_FFI_CallFrame *frame) {
  answerMetadata(frame, 99);
  return nullptr;
}

static ffi::Error scale(float factor, F32 x, F32Result y) {
  for (size_t i = 0; i < x.element_count(); ++i) {
    if (x.typed_data()[i] < 0)
      return ffi::Error::InvalidArgument("element " + std::to_string(i) + " is 100% negative");
    y->typed_data()[i] = factor * x.typed_data()[i];
  }
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(Scale, scale,
                              ffi::Ffi::Bind().Attr<float>("factor").Arg<F32>().Ret<F32>());

static ffi::Error increment(F32 x, F32Result y) {
  if (x.typed_data() != y->typed_data())
    return ffi::Error::Internal("not in place");
  for (size_t i = 0; i < y->element_count(); ++i)
    ++y->typed_data()[i];
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(Increment, increment, ffi::Ffi::Bind().Arg<F32>().Ret<F32>());

/// Squares each element in a task of its own, by way of scratch memory.
static ffi::Future square(ffi::ThreadPool pool, ffi::ScratchAllocator scratch, F32 x, F32Result y) {
  ffi::CountDownPromise pending(x.element_count());
  ffi::Future done(pending);
  auto *copy = static_cast<float *>(*scratch.Allocate(x.size_bytes(), alignof(float)));
  std::copy_n(x.typed_data(), x.element_count(), copy);
  for (size_t i = 0; i < x.element_count(); ++i)
    pool.Schedule([pending, value = copy[i], out = y->typed_data() + i]() mutable {
      *out = value * value;
      pending.CountDown(value < 0 ? ffi::Error::Internal("late failure") : ffi::Error::Success());
    });
  return done;
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(
    Square, square,
    ffi::Ffi::Bind().Ctx<ffi::ThreadPool>().Ctx<ffi::ScratchAllocator>().Arg<F32>().Ret<F32>());

struct Counter {
  explicit Counter(float value) : value(value) { ++liveCounters; }
  ~Counter() { --liveCounters; }

  static inline ffi::TypeId id = {};
  float value;
};
static const XLA_FFI_TypeInfo kCounterInfo = ffi::MakeTypeInfo<Counter>();
XLA_FFI_REGISTER_TYPE(XLA_FFI_GetApi(), "counter", &Counter::id, &kCounterInfo);

static ffi::ErrorOr<std::unique_ptr<Counter>> makeCounter(float start) {
  if (start < 0)
    return ffi::Unexpected(ffi::Error::InvalidArgument("start is negative"));
  return std::make_unique<Counter>(start);
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(Count_instantiate, makeCounter,
                              ffi::Ffi::BindInstantiate().Attr<float>("start"));

static ffi::Error count(Counter *counter, F32Result y) {
  *y->typed_data() = counter->value++;
  return ffi::Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(Count, count, ffi::Ffi::Bind().Ctx<ffi::State<Counter>>().Ret<F32>());

static XLA_FFI_Error *noteStage(XLA_FFI_CallFrame *frame) {
  if (!answerMetadata(frame, XLA_FFI_API_MINOR))
    journal += std::to_string(frame->stage) + '\n';
  return nullptr;
}
XLA_FFI_REGISTER_HANDLER(XLA_FFI_GetApi(), "stages", "Host",
                         (XLA_FFI_Handler_Bundle{noteStage, noteStage, noteStage, noteStage}));
