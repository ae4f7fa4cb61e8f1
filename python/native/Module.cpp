// tenon._native. The package's Python files turn what users pass into the bytes that it takes.

#include "Executable.h"

#include "tenon/Compiler.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

using namespace tenon;
using namespace tenon::python;
using std::filesystem::path;

namespace {

struct Source {
  nb::bytes content;
  path name;
  CallingConvention convention;

  llvm::MemoryBufferRef buffer() const {
    return {{content.c_str(), content.size()}, name.native()};
  }
};

void describeExport(Source &source, std::vector<std::string> platforms,
                    const std::vector<std::pair<nb::object, std::vector<int64_t>>> &arguments,
                    std::vector<unsigned> kept) {
  source.convention = {std::move(platforms), {}, std::move(kept)};
  for (const auto &[dtype, shape] : arguments)
    source.convention.arguments.push_back({findElement(dtype), shape});
}

void raiseRefusal(const std::exception_ptr &exception, void *type) {
  try {
    std::rethrow_exception(exception);
  } catch (const Refusal &refusal) {
    // A message may quote bytes of a damaged file.
    const std::string &text = refusal.message;
    nb::object message = own(PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace"));
    PyErr_SetObject(static_cast<PyObject *>(type), message.ptr());
  }
}

} // namespace

NB_MODULE(_native, m) {
  initializeArrays();
  nb::call_guard<nb::gil_scoped_release> withoutGil;

  m.attr("Error") = own(PyErr_NewExceptionWithDoc(
      "tenon.Error", "A program, an argument or a file that Tenon refuses.", nullptr, nullptr));
  nb::register_exception_translator(raiseRefusal, nb::object(m.attr("Error")).release().ptr());

  nb::class_<Source>(m, "Source")
      .def(nb::init<nb::bytes, path>())
      .def("describe_export", describeExport);

  nb::class_<CompileOptions>(m, "Options")
      .def("__init__", [](CompileOptions *self, std::string function, bool optimize,
                          std::string cpu, const path &dump) {
        new (self) CompileOptions{std::move(function), optimize, std::move(cpu), dump};
      });

  nb::class_<Module>(m, "Module", "A verified program. `str` gives it as StableHLO text.")
      .def("__str__", [](const Module &module) { return unwrap(module.print()); }, withoutGil);

  nb::class_<Executable>(m, "Executable", "A compiled program. Call it with arrays.")
      .def("__call__", &Executable::call)
      .def("__repr__", &Executable::describe)
      .def(
          "save",
          [](const Executable &self, const path &to) {
            check(save(self.getLibrary(), to.native()));
          },
          nb::arg("path"), withoutGil, "Write the library, and its C header beside it.")
      .def_prop_ro(
          "kernel_count", [](const Executable &self) { return self.getLibrary().kernelCount(); },
          "How many distinct kernels the library holds.")
      .def_prop_ro("workspace_bytes", &Executable::getWorkspaceBytes,
                   "The memory that a call needs for intermediate values, or None if that "
                   "depends on the shapes of the arguments.");

  m.def(
      "parse",
      [](const Source &source) {
        return unwrap(Module::parse(source.buffer(), source.convention));
      },
      withoutGil);
  m.def(
      "compile",
      [](const Source &source, const CompileOptions &options, int32_t threads) {
        return Executable(unwrap(compile(source.buffer(), options, source.convention)), threads);
      },
      withoutGil);
  m.def(
      "compile",
      [](const Module &module, const CompileOptions &options, int32_t threads) {
        return Executable(unwrap(module.compile(options)), threads);
      },
      withoutGil);
  m.def(
      "load",
      [](const path &from, int32_t threads) {
        return Executable(unwrap(Library::loadFile(from.native())), threads);
      },
      withoutGil);
  m.attr("MAX_THREADS") = TENON_MAX_THREADS;
}
