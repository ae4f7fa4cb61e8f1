#pragma once

#include "Errors.h"

#include <nanobind/ndarray.h>

namespace tenon::python {

using DlpackTensor = nb::ndarray<nb::ro, nb::device::cpu>;

/// What `producer.__dlpack__` gives. Given the producer itself, nanobind would answer a refusal by
/// taking the memory in some other way. An error is a clause such as "whose __dlpack__ raised ...".
llvm::Expected<DlpackTensor> takeDlpackTensor(nb::handle producer);

/// Where the elements of an unused capsule of a DLManagedTensor start.
uintptr_t getDlpackAddress(nb::handle capsule);

} // namespace tenon::python
