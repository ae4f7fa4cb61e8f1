// How each file fills its part of PJRT's table of functions.
#pragma once

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <xla/pjrt/c/pjrt_c_api.h>

struct PJRT_Error {
  PJRT_Error_Code code;
  std::string message;
};

namespace tenon::pjrt {

template <typename... Values>
llvm::Error fail(std::errc kind, const char *format, Values &&...values) {
  return llvm::createStringError(std::make_error_code(kind), llvm::formatv(format, values...));
}

/// The kind of error that a call passes on to its results, as XLA's backends do. Returned at once,
/// it would be a JaxRuntimeError from a function's first call and a ValueError from later ones.
constexpr std::errc kNoValue = std::errc::no_message_available;

/// Null for success. The `std::errc` of `error`, if it has one, gives the code.
PJRT_Error *release(llvm::Error error);

/// Makes `Body`, which takes an entry's arguments and returns nothing or an error, that entry.
template <typename Args, typename Body>
void serve(PJRT_Error *(*&entry)(Args *), Body) {
  entry = [](Args *args) -> PJRT_Error * {
    if constexpr (std::is_void_v<std::invoke_result_t<Body, Args &>>)
      return Body()(*args), nullptr;
    else
      return release(Body()(*args));
  };
}

/// Sets a pair of results to a list or a string that outlives the call.
template <typename Range, typename Pointer>
void expose(Range &&range, Pointer &data, size_t &size) {
  data = range.data();
  size = range.size();
}

void addEventEntries(PJRT_Api &api);
void addClientEntries(PJRT_Api &api);
void addDeviceEntries(PJRT_Api &api);
void addBufferEntries(PJRT_Api &api);
void addTransferEntries(PJRT_Api &api);
void addExecutableEntries(PJRT_Api &api);
void addExecuteEntries(PJRT_Api &api);

} // namespace tenon::pjrt
