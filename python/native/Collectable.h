#pragma once

#include "Errors.h"

namespace tenon::python {

/// Shows the garbage collector the lists that `T::getReferences` gives, since a user's function in
/// one may refer back to its holder. The collector breaks such a cycle by clearing the list.
/// `other` is one more slot of the type.
template <typename T>
nb::type_slots makeCollectable(PyType_Slot other = {}) {
  traverseproc traverse = [](PyObject *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    if (nb::inst_ready(self))
      for (nb::handle list : nb::inst_ptr<T>(self)->getReferences())
        Py_VISIT(list.ptr());
    return 0;
  };
  static const PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void *>(traverse)}, other, {}};
  return nb::type_slots(slots);
}

} // namespace tenon::python
