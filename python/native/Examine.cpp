#include "Examine.h"

#include "Arrays.h"

#include "Base/Support/Printable.h"
#include "tenon/Inspection.h"
#include "tenon/Profile.h"
#include "tenon/Verification.h"

#include "llvm/Support/ScopedPrinter.h"

using namespace tenon;
using namespace tenon::python;

namespace {

/// Shows Python's arrays to the compiler, and keeps them for as long as it lives.
class InputViews {
public:
  explicit InputViews(Inputs inputs) : inputs(std::move(inputs)) {}

  /// A wrong count is refused later.
  std::vector<Argument> view(llvm::ArrayRef<tenon_type> types) {
    std::vector<Argument> arguments(inputs->size());
    owners.resize(inputs->size());
    for (size_t i = 0; i < std::min(types.size(), inputs->size()); ++i)
      arguments[i] = viewArgument((*inputs)[i], i, types[i], owners[i]);
    return arguments;
  }

  /// For a caller that lacks the GIL, and through which nothing may be thrown.
  GetInputs getter() {
    if (!inputs)
      return nullptr;
    return [this](const Signature &signature) -> llvm::Expected<std::vector<Argument>> {
      nb::gil_scoped_acquire gil;
      try {
        return view(signature.arguments);
      } catch (const Refusal &refusal) {
        return llvm::createStringError(refusal.message);
      } catch (const nb::python_error &error) {
        return llvm::createStringError(error.what());
      }
    };
  }

private:
  Inputs inputs;
  std::vector<nb::object> owners;
};

template <typename Report>
std::string format(const Report &report, void (*print)(const Report &, llvm::raw_ostream &)) {
  std::string text;
  llvm::raw_string_ostream out(text);
  print(report, out);
  return text;
}

nb::tuple show(llvm::StringRef text, const llvm::json::Value &data) {
  return nb::make_tuple(decode(text), decode(llvm::to_string(data)));
}

} // namespace

nb::tuple python::inspect(Compilation &compilation, const Source &source, Inputs inputs) {
  InputViews views(inputs);
  std::optional<std::vector<Argument>> arguments;
  if (inputs && Library::isLibrary(source.buffer().getBuffer())) {
    arguments = views.view(unwrap(compile(source.buffer()))->arguments());
  } else if (inputs) {
    Module module = source.parse();
    arguments = views.view(compilation.getSignature(module).arguments);
  }
  Inspection report;
  compilation.setCallbacks(source.callbacks);
  try {
    compilation.run([&](CompileOptions options) -> llvm::Error {
      options.arguments = arguments;
      report =
          inspectProgram(source.buffer(), options, compilation.getCallOptions(), source.convention);
      return report.compiled ? llvm::Error::success()
                             : llvm::createStringError(llvm::Twine(report.error));
    });
  } catch (const Refusal &) {
    std::string text = format(report, printInspection);
    if (text.empty())
      throw;
    return show(text + "\nerror: " + makePrintable(report.error, /*keep=*/"\n") + "\n",
                toJSON(report));
  }
  return show(format(report, printInspection), toJSON(report));
}

nb::tuple python::verify(Compilation &compilation, const Source &source, Inputs inputs,
                         std::optional<double> tolerance) {
  InputViews views(std::move(inputs));
  Verification report;
  compilation.setCallbacks(source.callbacks);
  compilation.run([&](const CompileOptions &options) {
    VerifyOptions how{views.getter(), tolerance, compilation.getCallOptions()};
    return verifyProgram(source.buffer(), options, how, source.convention).moveInto(report);
  });
  return show(format(report, printVerification), toJSON(report));
}

nb::tuple python::profile(Compilation &compilation, const Source &source, Inputs inputs,
                          const std::filesystem::path &trace, bool dynamic) {
  InputViews views(std::move(inputs));
  Profile report{};
  compilation.setCallbacks(source.callbacks);
  compilation.run([&](const CompileOptions &options) {
    ProfileOptions how{views.getter(), compilation.getCallOptions(), trace};
    how.dynamic = dynamic;
    return profileProgram(source.buffer(), options, how, source.convention).moveInto(report);
  });
  return show(format(report, printProfile), toJSON(report));
}
