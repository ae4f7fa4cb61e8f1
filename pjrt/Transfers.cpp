// Arrays on their way in, out, and between devices.
#include "pjrt/Buffer.h"
#include "pjrt/Event.h"

using namespace tenon::pjrt;

/// Arguments name a memory, or else a device.
template <typename Args>
static PJRT_Memory *getMemory(const Args &args) {
  return args.memory ? args.memory : args.device->memoryList.front();
}

static llvm::Error requireRowMajor(const ArrayType &type, const PJRT_Buffer_MemoryLayout *layout) {
  llvm::Expected<Strides> strides = Strides::get(type, layout);
  if (strides && !strides->isDense())
    return fail(std::errc::invalid_argument, "Tenon's arrays are row-major, and this {0} is not",
                type.str());
  return strides.takeError();
}

/// Tenon could read more than this in place. But programs do write to an array that they have
/// handed over, and none that JAX's CPU backend protects with a copy may start to see that.
static bool canBorrow(const void *data) {
  return data && reinterpret_cast<uintptr_t>(data) % Storage::kAlignment == 0;
}

static View borrow(const void *data, std::function<void()> giveBack) {
  auto storage = std::make_shared<Storage>(data, std::move(giveBack));
  return {storage, storage->data};
}

static llvm::Error upload(PJRT_Client_BufferFromHostBuffer_Args &args) {
  llvm::Expected<ArrayType> type = ArrayType::get(args.type, {args.dims, args.num_dims});
  if (!type)
    return type.takeError();
  if (args.num_byte_strides != 0 && args.num_byte_strides != type->shape.size())
    return fail(std::errc::invalid_argument, "a {0} cannot have {1} strides", type->str(),
                args.num_byte_strides);
  if (llvm::Error error = requireRowMajor(*type, args.device_layout))
    return error;

  Strides strides(*type, {args.byte_strides, args.num_byte_strides});
  bool isLent = args.host_buffer_semantics == PJRT_HostBufferSemantics_kImmutableZeroCopy ||
                args.host_buffer_semantics == PJRT_HostBufferSemantics_kMutableZeroCopy;
  View view;
  std::shared_ptr<Signal> done;
  if (isLent && strides.isDense() && canBorrow(args.data)) {
    done = std::make_shared<Signal>();
    view = borrow(args.data, [done] { done->raise(); });
  } else if (llvm::Error error =
                 View::copy(*type, static_cast<const char *>(args.data), strides).moveInto(view)) {
    return error;
  }
  args.done_with_host_buffer = new PJRT_Event{.signal = done};
  args.buffer = new PJRT_Buffer(std::move(*type), getMemory(args), std::move(view));
  return llvm::Error::success();
}

/// It copies what it cannot borrow, since JAX's own way to do that fails on every plug-in.
static llvm::Error adopt(PJRT_Client_CreateViewOfDeviceBuffer_Args &args) {
  llvm::Expected<ArrayType> type = ArrayType::get(args.element_type, {args.dims, args.num_dims});
  if (!type)
    return type.takeError();
  llvm::Expected<Strides> strides = Strides::get(*type, args.layout);
  if (!strides)
    return strides.takeError();
  View source{nullptr, static_cast<char *>(args.device_buffer_ptr)};
  if (!strides->isDense() || !canBorrow(source.data))
    if (llvm::Error error = View::copy(*type, source.data, *strides).moveInto(source))
      return error;
  View view = borrow(source.data, [args, source] {
    if (args.on_delete_callback)
      args.on_delete_callback(args.device_buffer_ptr, args.on_delete_callback_arg);
  });
  args.buffer = new PJRT_Buffer(std::move(*type), getMemory(args), std::move(view));
  return llvm::Error::success();
}

static llvm::Error createUninitialized(PJRT_Client_CreateUninitializedBuffer_Args &args) {
  llvm::Expected<ArrayType> type =
      ArrayType::get(args.shape_element_type, {args.shape_dims, args.shape_num_dims});
  if (!type)
    return type.takeError();
  if (llvm::Error error = requireRowMajor(*type, args.shape_layout))
    return error;
  llvm::Expected<View> view = View::allocate(*type);
  if (view)
    args.buffer = new PJRT_Buffer(std::move(*type), getMemory(args), std::move(*view));
  return view.takeError();
}

static llvm::Error download(PJRT_Buffer_ToHostBuffer_Args &args) {
  const ArrayType &type = args.src->type;
  if (!args.dst) {
    args.dst_size = type.countBytes();
    args.event = nullptr;
    return llvm::Error::success();
  }
  if (args.dst_size < type.countBytes())
    return fail(std::errc::invalid_argument, "a {0} does not fit in {1} bytes", type.str(),
                args.dst_size);
  llvm::Expected<Strides> strides = Strides::get(type, args.host_layout);
  if (!strides)
    return strides.takeError();
  llvm::Expected<View> view = args.src->read();
  if (!view)
    return view.takeError();
  copyElements(type, view->data, view->strides, static_cast<char *>(args.dst), *strides);
  args.event = new PJRT_Event;
  return llvm::Error::success();
}

/// Memories share storage, which a call overwrites only if it has the last reference. A copy within
/// a memory, or of what the client has lent, is asked for in order to get other bytes.
static llvm::Error copy(PJRT_Buffer &source, PJRT_Memory *memory, PJRT_Buffer *&result) {
  llvm::Expected<View> view = source.read();
  if (view && (memory == source.memory || view->storage->isLent()))
    view = View::copy(source.type, view->data, view->strides);
  if (view)
    result = new PJRT_Buffer(source.type, memory, std::move(*view));
  return view.takeError();
}

void tenon::pjrt::addTransferEntries(PJRT_Api &api) {
  serve(api.PJRT_Client_BufferFromHostBuffer, [](auto &args) { return upload(args); });
  serve(api.PJRT_Client_CreateViewOfDeviceBuffer, [](auto &args) { return adopt(args); });
  serve(api.PJRT_Client_CreateUninitializedBuffer,
        [](auto &args) { return createUninitialized(args); });
  serve(api.PJRT_Buffer_ToHostBuffer, [](auto &args) { return download(args); });
  serve(api.PJRT_Buffer_CopyToMemory,
        [](auto &args) { return copy(*args.buffer, args.dst_memory, args.dst_buffer); });
  serve(api.PJRT_Buffer_CopyToDevice, [](auto &args) {
    return copy(*args.buffer, args.dst_device->memoryList.front(), args.dst_buffer);
  });
}
