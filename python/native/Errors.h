#pragma once

#include "llvm/Support/Error.h"

#include <nanobind/nanobind.h>

namespace tenon::python {

namespace nb = nanobind;

/// Becomes a `tenon.Error`.
struct Refusal {
  std::string message;
};

inline void check(llvm::Error error) {
  if (error)
    throw Refusal{toString(std::move(error))};
}

template <typename T>
T unwrap(llvm::Expected<T> value) {
  check(value.takeError());
  return std::move(*value);
}

/// Takes a new reference from Python's C interface, where null means that it has raised.
template <typename T>
nb::object own(T *object) {
  if (!object)
    throw nb::python_error();
  return nb::steal(reinterpret_cast<PyObject *>(object));
}

/// A message may quote bytes of a damaged file.
inline nb::object decode(llvm::StringRef message) {
  return own(PyUnicode_DecodeUTF8(message.data(), message.size(), "backslashreplace"));
}

} // namespace tenon::python
