#include "Inputs.h"

#include "ArrayFormats.h"
#include "Base/Library/Elements.h"
#include "Base/Support/Files.h"
#include "Base/Support/Printable.h"
#include "Base/Weights/Match.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Regex.h"

using namespace llvm;
using namespace tenon;
using namespace tenon::cli;

namespace {

/// An array that is not read until its argument is known.
struct Input {
  /// What messages call it.
  std::string subject;
  std::function<Expected<Array>(std::optional<tenon_element> expected)> read;
  /// Set if it goes by its name.
  std::optional<size_t> argument;
  /// The archive, if it has a name there that is no argument's.
  StringRef misnamedIn = {};
};

class Reader {
public:
  Reader(ArrayRef<tenon_type> types, ArrayRef<std::string> names) : types(types) {
    for (auto [position, name] : enumerate(names))
      if (!name.empty())
        parameters.push_back({name, position});
  }

  Error add(StringRef text) {
    if (text.contains('=') && !sys::fs::exists(text)) {
      inputs.push_back({("--input " + text.split('=').first + "=").str(),
                        [text](auto) { return parseInlineArray(text); }});
      return Error::success();
    }
    if (!sys::fs::exists(text) &&
        Regex("^([0-9]+x)*(bf|f|[su]?i|complex<f)[0-9][0-9A-Za-z]*>?$").match(text))
      return createStringError("--input " + text +
                               ": there is no such file; an array needs values, as in " + text +
                               "=0");
    if (Error error = readFile(text).moveInto(files.emplace_back()))
      return error;
    StringRef content = files.back()->getBuffer();
    if (isNpz(content)) {
      Error error = addArchive(text, content);
      return error ? createStringError(text + ": " + toString(std::move(error))) : std::move(error);
    }
    if (!isNpy(content))
      return createStringError(text + ": expected a .npy or .npz file, as numpy.save writes");
    inputs.push_back({text.str(), [=](auto expected) { return read(text, content, expected); }});
    return Error::success();
  }

  /// The arrays that have no argument yet take the free ones, in order.
  Expected<std::vector<Array>> finish() {
    std::vector<const Input *> order(std::max(types.size(), inputs.size()));
    for (const Input &input : inputs)
      if (const Input *other =
              input.argument ? std::exchange(order[*input.argument], &input) : nullptr)
        return createStringError(input.subject + ": its argument is given by " + other->subject +
                                 " too");
    auto free = order.begin();
    for (const Input &input : inputs)
      if (!input.argument)
        *(free = std::find(free, order.end(), nullptr)) = &input;

    if (const auto *missing = find_if(
            parameters, [&](const Parameter &parameter) { return !order[parameter.position]; });
        missing != parameters.end() && any_of(inputs, std::mem_fn(&Input::argument)))
      return createStringError("no input is for the argument " + missing->describe());
    std::vector<Array> arrays;
    for (auto [position, input] : enumerate(order)) {
      if (!input)
        continue;
      Expected<Array> array = input->read(
          position < types.size() ? std::optional(types[position].element) : std::nullopt);
      if (!array)
        return createStringError(input->subject + ": " + toString(array.takeError()));
      arrays.push_back(std::move(*array));
    }
    if (arrays.size() == types.size())
      if (Error error = checkStoredOrder(order, arrays))
        return error;
    return arrays;
  }

private:
  /// Whoever named an archive's arrays has not thought of their order, so it must not matter.
  Error checkStoredOrder(ArrayRef<const Input *> order, ArrayRef<Array> arrays) const {
    auto fits = [&](size_t i, size_t place) {
      return !errorToBool(
          checkArguments(Argument{arrays[i].element, arrays[i].shape}, types[place]));
    };
    for (auto [i, input] : enumerate(order))
      for (size_t j = 0; j < i && !input->misnamedIn.empty(); ++j) {
        if (order[j]->misnamedIn != input->misnamedIn || !fits(i, j) || !fits(j, i))
          continue;
        std::string doubt = input->subject + " and " + order[j]->subject + " could change places";
        if (!parameters.empty())
          return createStringError(doubt + ", and neither has the name of an argument, such as " +
                                   parameters.front().describe() +
                                   "; rename them, or save them in order with no names");
        errs() << "warning: " << makePrintable(doubt)
               << "; they go in stored order, since the program's arguments have no names\n";
        return Error::success();
      }
    return Error::success();
  }

  static Expected<Array> read(StringRef subject, StringRef content,
                              std::optional<tenon_element> expected) {
    std::string doubt;
    Expected<Array> array = readNpy(content, expected, &doubt);
    if (array && !doubt.empty())
      errs() << "warning: " << makePrintable(subject) << ": " << doubt << "\n";
    return array;
  }

  Error addArchive(StringRef path, StringRef content) {
    Expected<std::vector<NpzMember>> members = listNpz(content);
    if (!members)
      return members.takeError();
    std::vector<NamedTensor> named;
    SmallVector<size_t> owners;
    for (const NpzMember &member : *members) {
      StringRef name = member.name;
      name.consume_back(".npy");
      if (!getPosition(name)) {
        named.push_back({name.str()});
        owners.push_back(inputs.size());
      }
      std::string subject = (path + ": " + member.name).str();
      inputs.push_back({subject, [=](auto expected) -> Expected<Array> {
                          std::optional<Array> array;
                          if (Error error = member.read([&](StringRef bytes) {
                                return read(subject, bytes, expected).moveInto(array);
                              }))
                            return error;
                          return std::move(*array);
                        }});
    }

    Expected<std::vector<Match>> matches = matchTensors(parameters, named, /*mayBindNothing=*/true);
    if (!matches)
      return matches.takeError();
    for (auto [parameter, match] : zip_equal(parameters, *matches))
      if (match.tensor)
        inputs[owners[match.tensor - named.data()]].argument = parameter.position;
    bool goByNames = any_of(*matches, std::mem_fn(&Match::isBound));
    for (auto [tensor, owner] : zip_equal(named, owners))
      if (!goByNames)
        inputs[owner].misnamedIn = path;
      else if (!inputs[owner].argument)
        return createStringError("its arrays go by their names, and no argument is named " +
                                 tensor.describe());
    return Error::success();
  }

  ArrayRef<tenon_type> types;
  SmallVector<Parameter> parameters;
  std::vector<std::unique_ptr<MemoryBuffer>> files;
  std::vector<Input> inputs;
};

} // namespace

Expected<std::vector<Array>> cli::readInputs(ArrayRef<std::string> inputs,
                                             ArrayRef<tenon_type> types,
                                             ArrayRef<std::string> names) {
  Reader reader(types, names);
  for (StringRef input : inputs)
    if (Error error = reader.add(input))
      return error;
  return reader.finish();
}
