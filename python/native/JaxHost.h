// Python's part in the PJRT plug-in.
#pragma once

#include "Errors.h"

namespace tenon::python {

/// The address of a `pjrt::Host` that lasts as long as the process. `compile` takes a `Module`, the
/// names of its composites and custom calls, its numbers of callbacks and devices, and the bytes of
/// `Request::xlaOptions`. It returns the `Compilation` and the `Executable` that this has made.
/// `callBack` takes one of JAX's callbacks and its arguments, and calls it.
intptr_t makeJaxHost(nb::object compile, nb::object callBack);

} // namespace tenon::python
