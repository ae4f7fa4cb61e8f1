#include "Callbacks.h"

#include "Arrays.h"
#include "Base/Library/Elements.h"
#include "Base/Library/OwnHandler.h"
#include "CallingThread.h"

#include "llvm/Support/FormatVariadic.h"

using namespace tenon;
using namespace tenon::python;

/// A native kernel runs on the thread that called its library.
static thread_local CallbackScope *innermost = nullptr;

static XLA_FFI_Buffer &getBuffer(void *pointer) { return *static_cast<XLA_FFI_Buffer *>(pointer); }

static llvm::ArrayRef<int64_t> getShape(const XLA_FFI_Buffer &buffer) {
  return {buffer.dims, size_t(buffer.rank)};
}

/// The callable may keep its arguments, so they are copies.
static nb::tuple copyOperands(const XLA_FFI_Args &buffers) {
  nb::list operands;
  for (void *pointer : llvm::ArrayRef(buffers.args, buffers.size)) {
    XLA_FFI_Buffer &buffer = getBuffer(pointer);
    std::optional<tenon_element> element = findUnpackedFfiElement(buffer.dtype);
    operands.append(element ? copyToNumpy({*element, getShape(buffer), buffer.data}) : nb::none());
  }
  return nb::tuple(operands);
}

static void storeResults(const nb::tuple &results, const XLA_FFI_Rets &buffers) {
  if (results.size() != buffers.size)
    throw Refusal{llvm::formatv("a callback returned {0} values; expected {1}", results.size(),
                                buffers.size)};
  for (int64_t index = 0; index < buffers.size; ++index) {
    XLA_FFI_Buffer &buffer = getBuffer(buffers.rets[index]);
    std::optional<tenon_element> element = findUnpackedFfiElement(buffer.dtype);
    if (!element)
      continue;
    nb::object value = results[index], owner;
    Argument result =
        viewArgument(value, index, {*element, int32_t(buffer.rank), buffer.dims}, owner);
    if (result.element != *element || result.shape != getShape(buffer))
      throw Refusal{llvm::formatv("result {0} of a callback is {1}; expected {2}", index,
                                  formatType(result.element, result.shape),
                                  formatType(*element, getShape(buffer)))};
    std::copy_n(static_cast<const char *>(result.data), countBytes(result),
                static_cast<char *>(buffer.data));
  }
}

struct CallbackScope::Handler {
  static XLA_FFI_Error *fail(XLA_FFI_CallFrame *frame, const char *message) {
    XLA_FFI_Error_Create_Args error{XLA_FFI_Error_Create_Args_STRUCT_SIZE, nullptr, message,
                                    XLA_FFI_Error_Code_INTERNAL};
    return frame->api->XLA_FFI_Error_Create(&error);
  }

  static XLA_FFI_Error *execute(size_t &index, XLA_FFI_CallFrame *frame) {
    CallbackScope *scope = innermost;
    if (!scope)
      return fail(frame, "a Python callback was reached from outside Python");

    bool hasRaised = false;
    auto call = [&] {
      nb::gil_scoped_acquire gil;
      try {
        nb::object returned = scope->callables[index](*copyOperands(frame->args));
        storeResults(nb::tuple(returned), frame->rets);
      } catch (...) {
        scope->raised = std::current_exception();
        hasRaised = true;
      }
    };
    CallingThread *caller = CallingThread::getServed();
    caller ? caller->post(call) : call();
    return hasRaised ? fail(frame, "a Python callback raised an exception") : nullptr;
  }
};

/// The kernel for a callback that keeps JAX's number, its only attribute. Unlike an address, a
/// symbol of this file means the same in the next process, so a program that names it can be
/// cached.
extern "C" [[gnu::visibility("default")]] XLA_FFI_Error *
tenon_python_callback(XLA_FFI_CallFrame *frame) {
  if (answerMetadataQuery(frame))
    return nullptr;
  const XLA_FFI_Attrs &attributes = frame->attrs;
  auto *number = attributes.size == 1 && attributes.types[0] == XLA_FFI_AttrType_SCALAR
                     ? static_cast<XLA_FFI_Scalar *>(attributes.attrs[0])
                     : nullptr;
  if (!number || number->dtype != XLA_FFI_DataType_U64)
    return CallbackScope::Handler::fail(frame, "expected one attribute, the callback's ui64 index");
  size_t index = *static_cast<uint64_t *>(number->value);
  return CallbackScope::Handler::execute(index, frame);
}

NativeKernel CallbackScope::makeKernel(llvm::StringRef target, size_t index) {
  return {NativeKernel::Address{.name = target.str(),
                                .execute =
                                    reinterpret_cast<void *>(ownHandler<size_t, Handler::execute>),
                                .data = std::make_shared<size_t>(index)}};
}

CallbackScope::CallbackScope(nb::handle callables)
    : callables(callables), outer(std::exchange(innermost, this)) {}

CallbackScope::~CallbackScope() { innermost = outer; }

void CallbackScope::check(llvm::Error error) {
  if (!raised)
    return python::check(std::move(error));
  consumeError(std::move(error));
  std::rethrow_exception(raised);
}
