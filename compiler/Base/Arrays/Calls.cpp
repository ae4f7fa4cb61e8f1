#include "Base/Arrays/Calls.h"

#include "Base/Support/Memory.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;
using namespace tenon;

static Error append(std::vector<Array> &arrays, Expected<Array> array) {
  if (array)
    arrays.push_back(std::move(*array));
  return array.takeError();
}

Expected<std::vector<Array>> tenon::makeRandomArguments(ArrayRef<tenon_type> types) {
  std::vector<Array> arrays;
  for (auto [index, type] : enumerate(types)) {
    if (is_contained(getShape(type), TENON_DYNAMIC))
      return createStringError(formatv("argument {0} is {1}, whose size is not known; give the "
                                       "inputs with --input (as arguments in Python)",
                                       index, formatType(type.element, getShape(type))));
    if (Error error = append(arrays, makeRandomArray(type.element, getShape(type), index)))
      return error;
  }
  return arrays;
}

Expected<std::vector<Array>> tenon::copyArrays(ArrayRef<Argument> arrays) {
  std::vector<Array> copies;
  for (const Argument &array : arrays) {
    if (Error error = append(copies, Array::allocate(array.element, array.shape)))
      return error;
    MutableArrayRef<char> bytes = copies.back().bytes();
    std::copy_n(static_cast<const char *>(array.data), bytes.size(), bytes.data());
  }
  return copies;
}

Expected<CallResults> CallResults::allocate(const Library &library, ArrayRef<Argument> arguments,
                                            const CallOptions &options) {
  Expected<CallSizes> sizes = library.prepare(arguments, options);
  if (!sizes)
    return sizes.takeError();
  uint64_t bytes = 0;
  for (auto [type, shape] : zip_equal(library.results(), sizes->resultShapes))
    bytes = SaturatingAdd(bytes, getElementSize(type.element) * product_of(shape));
  if (Error error = checkMemoryForCall(bytes, sizes->workspaceBytes))
    return error;
  CallResults results{.workspaceBytes = sizes->workspaceBytes};
  for (auto [type, shape] : zip_equal(library.results(), sizes->resultShapes)) {
    if (Error error = append(results.arrays, Array::allocate(type.element, shape)))
      return error;
    results.buffers.push_back(results.arrays.back().bytes().data());
  }
  return results;
}

Error tenon::about(const Twine &file, Error error) {
  if (!error)
    return Error::success();
  // A kernel's failure starts with its position in the model.
  std::string prefix = (file + ":").str(), message = toString(std::move(error));
  return createStringError(message.starts_with(prefix) ? message : prefix + " " + message);
}
