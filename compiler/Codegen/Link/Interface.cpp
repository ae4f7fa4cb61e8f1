#include "Codegen/Link/Interface.h"

#include "Base/Library/Patches.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
using namespace tenon;

std::string FunctionInterface::Tensor::str() const {
  return getElementName(element).str() + "[" + join(formulas, ", ") + "]";
}

static std::vector<FunctionInterface::Tensor> readTypes(const tenon_type *types, size_t count) {
  std::vector<FunctionInterface::Tensor> tensors;
  for (const tenon_type &type : ArrayRef(types, count))
    tensors.push_back({type.element, getShape(type), {type.formulas, type.formulas + type.rank}});
  return tensors;
}

FunctionInterface FunctionInterface::read(const tenon_function &function) {
  return {function.name,
          readTypes(function.arguments, function.argument_count),
          readTypes(function.results, function.result_count),
          {function.argument_names, function.argument_names + function.argument_count},
          {function.donors, function.donors + function.result_count}};
}

uint64_t FunctionInterface::hash() const {
  std::string text;
  auto add = [&](const std::string &field) { text += field + '\0'; };
  add(name);
  add(std::to_string(arguments.size()));
  // Only their names show that two arguments of one type have changed places.
  for (auto [argument, argumentName] : zip_equal(arguments, argumentNames)) {
    add(argument.str());
    add(argumentName);
  }
  for (auto [result, donor] : zip_equal(results, donors)) {
    add(result.str());
    add(std::to_string(donor));
  }
  return xxh3_64bits(text);
}

LibraryInterface LibraryInterface::read(const Library &loaded) {
  const tenon_library &library = loaded.description();
  LibraryInterface interface{library.cpu, library.weights_file ? library.weights_file : ""};
  for (const tenon_function *function : ArrayRef(library.functions, library.function_count))
    interface.functions.push_back(FunctionInterface::read(*function));
  // The id follows the note's three numbers and its name.
  interface.identity = findSection(loaded.bytes(), ".note.gnu.build-id").substr(16);
  return interface;
}
