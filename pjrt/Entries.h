// How each file fills its part of PJRT's table of functions.
#pragma once

#include "pjrt/Abi/Table.h"

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstring>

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
inline PJRT_Error *release(PJRT_Error *error) { return error; }

/// How many bytes at the end of `Struct` an older client may lack. They then count as zeros.
template <typename Struct>
inline constexpr size_t kOptionalBytes = 0;
template <>
inline constexpr size_t kOptionalBytes<PJRT_Client_Create_Args> = 16;
template <>
inline constexpr size_t kOptionalBytes<PJRT_Client_CreateViewOfDeviceBuffer_Args> = 8;
template <>
inline constexpr size_t kOptionalBytes<PJRT_Executable_DeserializeAndLoad_Args> = 16;
template <>
inline constexpr size_t kOptionalBytes<PJRT_Executable_GetCompiledMemoryStats_Args> = 16;

/// A copy of what the client has of `given`, with zeros for the rest.
template <typename Struct>
Struct extend(const Struct &given) {
  Struct whole{};
  std::memcpy(&whole, &given, std::min(given.struct_size, getStructSize<Struct>()));
  return whole;
}

PJRT_Error *refuseSize(size_t found, size_t least);

/// Makes `Body`, which takes an entry's arguments and returns nothing or an error, that entry. No
/// byte beyond the client's `struct_size` is read or written.
template <typename Args, typename Body>
void serve(PJRT_Error *(*&entry)(Args *), Body) {
  entry = [](Args *args) -> PJRT_Error * {
    auto run = [](Args &whole) -> PJRT_Error * {
      if constexpr (std::is_void_v<std::invoke_result_t<Body, Args &>>)
        return Body()(whole), nullptr;
      else
        return release(Body()(whole));
    };
    constexpr size_t size = getStructSize<Args>(), least = size - kOptionalBytes<Args>;
    if (args->struct_size >= size)
      return run(*args);
    if (args->struct_size < least)
      return refuseSize(args->struct_size, least);
    Args whole = extend(*args);
    PJRT_Error *error = run(whole);
    std::memcpy(args, &whole, whole.struct_size);
    return error;
  };
}

/// Makes an entry fail with the name that `Name` returns.
template <typename Args, typename Name>
void refuse(PJRT_Error *(*&entry)(Args *), Name) {
  entry = [](Args *) {
    return release(fail(std::errc::not_supported, "Tenon does not implement {0}", Name()()));
  };
}

/// Has no value yet.
inline PJRT_NamedValue makeNamedValue(llvm::StringRef name, PJRT_NamedValue_Type type,
                                      size_t size = 1) {
  return {{getStructSize<PJRT_NamedValue>()}, name.data(), name.size(), type, {}, size};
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
void addProfilerEntries(PJRT_Api &api);

} // namespace tenon::pjrt
