// tenon._native. The package's Python files turn what users pass into the bytes that it takes.

#include "Collectable.h"
#include "Compilation.h"
#include "Dlpack.h"
#include "Examine.h"
#include "Executable.h"
#include "Interruption.h"
#include "JaxHost.h"
#include "RankCall.h"

#include "tenon/Build.h"
#include "tenon/Version.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

using namespace tenon;
using namespace tenon::python;
using std::filesystem::path;

namespace {

void describeExport(
    Source &source, std::vector<std::string> platforms,
    const std::vector<std::tuple<nb::object, std::vector<int64_t>, std::string>> &arguments,
    std::vector<unsigned> kept) {
  source.convention = {std::move(platforms), {}, std::move(kept)};
  for (const auto &[dtype, shape, place] : arguments)
    source.convention.arguments.push_back({findElement(dtype), shape, place});
}

/// A polymorphic program is only checked, until calls bring their shapes.
Executable compileModule(Compilation &compilation, Module &module) {
  int32_t threads = compilation.getThreads();
  Signature signature = compilation.getSignature(module);
  if (signature.isPolymorphic())
    return Executable(std::make_unique<Polymorphic>(nb::find(module), nb::find(compilation),
                                                    std::move(signature)),
                      threads, compilation.getCallbacks());
  ModuleInUse use(module);
  std::shared_ptr<Library> library;
  compilation.run(
      [&](const CompileOptions &options) { return module.compile(options).moveInto(library); });
  return Executable(library, threads, compilation.getCallbacks());
}

Executable compileSource(Compilation &compilation, const Source &source) {
  compilation.setCallbacks(source.callbacks);
  std::variant<std::shared_ptr<Library>, Module> outcome;
  compilation.run([&](const CompileOptions &options) {
    return Module::compileIfStatic(source.buffer(), options, source.convention).moveInto(outcome);
  });
  if (auto *library = std::get_if<std::shared_ptr<Library>>(&outcome))
    return Executable(*library, compilation.getThreads(), compilation.getCallbacks());
  nb::object module = nb::cast(std::get<Module>(std::move(outcome)));
  return compileModule(compilation, nb::cast<Module &>(module));
}

void buildLibrary(Compilation &compilation, const std::vector<std::string> &names,
                  const std::vector<const Source *> &programs, const path &output, bool sideFile,
                  const std::string &soname) {
  std::vector<BuildSource> sources;
  for (auto [name, program] : llvm::zip_equal(names, programs)) {
    if (!program->callbacks.empty())
      throw Refusal{"cannot save a library that uses a Python callback"};
    sources.push_back({name, program->buffer(), program->convention});
  }
  compilation.run([&](const CompileOptions &options) {
    return build(sources, output.native(), options, {sideFile, soname});
  });
}

void raiseRefusal(const std::exception_ptr &exception, void *type) {
  try {
    std::rethrow_exception(exception);
  } catch (const Refusal &refusal) {
    PyErr_SetObject(static_cast<PyObject *>(type), decode(refusal.message).ptr());
  }
}

} // namespace

/// As a method, `__call__` would add a fifth to the call of a small program.
static PyObject *callExecutable(PyObject *self, PyObject *arguments, PyObject *keywords) {
  if (keywords && PyDict_Size(keywords) != 0)
    return PyErr_Format(PyExc_TypeError, "an Executable takes its arguments by position");
  try {
    return nb::cast<Executable &>(nb::handle(self))
        .call(nb::borrow<nb::args>(arguments))
        .release()
        .ptr();
  } catch (...) {
    // Only a function of nanobind's translates exceptions.
    return PyObject_CallNoArgs(nb::cpp_function([] { throw; }).ptr());
  }
}

NB_MODULE(_native, m) {
  initializeArrays();
  initializeInterruptions();
  nb::call_guard<nb::gil_scoped_release> withoutGil;

  m.attr("Error") = own(PyErr_NewExceptionWithDoc(
      "tenon.Error", "A program, an argument or a file that is invalid or unsupported.", nullptr,
      nullptr));
  m.attr("Error").attr("report") = nb::none();
  nb::register_exception_translator(raiseRefusal, nb::object(m.attr("Error")).release().ptr());

  nb::class_<Source>(m, "Source", makeCollectable<Source>())
      .def(nb::init<nb::bytes, path>())
      .def("describe_export", describeExport)
      .def_rw("callbacks", &Source::callbacks);

  nb::class_<Compilation>(m, "Compilation", makeCollectable<Compilation>())
      .def(nb::init<nb::handle>())
      .def("share_options", &Compilation::shareOptions)
      .def("add_rules", &Compilation::addRules)
      .def("add_weight_file", &Compilation::addWeightFile)
      .def("add_weight", &Compilation::addWeight, nb::arg(), nb::arg().none())
      .def("add_file_kernel", &Compilation::addFileKernel)
      .def("add_capsule_kernel", &Compilation::addCapsuleKernel)
      .def("add_handler", &Compilation::addHandler, nb::arg(), nb::arg().none(), nb::arg())
      .def("set_callbacks", &Compilation::setCallbacks)
      .def("list_ops", &Compilation::listOps)
      .def("list_rules", &Compilation::listRules)
      .def("compile", compileSource)
      .def("compile", compileModule)
      .def("build", buildLibrary)
      .def("inspect", inspect, nb::arg(), nb::arg().none())
      .def("verify", verify, nb::arg(), nb::arg().none(), nb::arg().none())
      .def("profile", profile, nb::arg(), nb::arg().none(), nb::arg(), nb::arg());

  nb::class_<Module>(m, "Module", "A verified program. `str` gives it as StableHLO text.")
      .def(
          "__str__",
          [](const Module &module) {
            ModuleInUse use(module);
            return unwrap(module.print());
          },
          withoutGil);

  nb::class_<Executable>(
      m, "Executable", "A compiled program. Call it with arrays.",
      makeCollectable<Executable>({Py_tp_call, reinterpret_cast<void *>(callExecutable)}))
      .def("__repr__", &Executable::describe)
      .def("save", &Executable::save, nb::arg("path"),
           "Write the library, and its C header beside it. One library serves every size of a "
           "symbolic dimension.")
      .def_prop_ro("kernel_count", &Executable::getKernelCount,
                   "How many distinct kernels the library holds, or None if there is a library "
                   "for each signature.")
      .def_prop_ro("workspace_bytes", &Executable::getWorkspaceBytes,
                   "The memory that a call needs for intermediate values, or None if that "
                   "depends on the shapes of the arguments.");

  m.def("get_dlpack_address", getDlpackAddress);
  m.def("join_ranks", RankCall::joinJob);
  m.def("make_jax_host", makeJaxHost);
  m.def("parse", [](const Source &source) { return source.parse(); });
  m.def(
      "print_with_locations",
      [](const Module &module) {
        ModuleInUse use(module);
        return unwrap(module.print(/*withLocations=*/true));
      },
      withoutGil);
  m.def(
      "load",
      [](const path &from, int32_t threads, const std::string &function, const path &weights) {
        return Executable(unwrap(Library::loadFile(from.native(), {function, weights})), threads);
      },
      withoutGil);
  m.attr("MAX_THREADS") = TENON_MAX_THREADS;
  m.attr("VERSION") = TENON_VERSION_STRING;
}
