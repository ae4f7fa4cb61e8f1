// JAX calls all of this without the GIL, and nothing here may throw into it.
#include "JaxHost.h"

#include "Callbacks.h"
#include "Compilation.h"
#include "Executable.h"
#include "Interruption.h"

#include "Base/Library/Cancellation.h"
#include "pjrt/Host.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <shared_mutex>
#include <thread>

using namespace tenon;
using namespace tenon::python;

static llvm::Error makeError(std::errc kind, const llvm::Twine &message) {
  return llvm::createStringError(std::make_error_code(kind), message);
}

/// PJRT carries only messages, so the main thread is made to raise `error` once it runs Python.
static llvm::Error raiseLater(nb::python_error error) {
  Py_AddPendingCall(
      [](void *pending) {
        std::unique_ptr<nb::python_error>(static_cast<nb::python_error *>(pending))->restore();
        return -1;
      },
      new nb::python_error(std::move(error)));
  return makeError(std::errc::operation_canceled, "the work was interrupted");
}

/// Turns the exception that is being handled into an error.
static llvm::Error takeException(std::errc kind) {
  nb::gil_scoped_acquire gil;
  try {
    throw;
  } catch (const Refusal &refusal) {
    return makeError(kind, refusal.message);
  } catch (Interruption &interruption) {
    return raiseLater(std::move(interruption));
  } catch (nb::python_error &error) {
    if (!error.matches(PyExc_Exception) && isMainThread())
      return raiseLater(std::move(error));
    if (error.matches(nb::module_::import_("tenon").attr("Error")))
      return makeError(kind, nb::str(error.value()).c_str());
    return makeError(kind, error.what());
  } catch (const std::exception &error) {
    return makeError(kind, error.what());
  }
}

namespace {

/// JAX compiles on threads of its own, and leaves them at it after Ctrl-C. Each holds this, since
/// to take the GIL once the interpreter is ending would abort the process.
std::shared_mutex &compiling = *new std::shared_mutex;
/// Such a thread may also be the one to free what it has compiled.
std::atomic<bool> isEnding = false;
/// The `Compilation` of each library, under the GIL. JAX's programs may outlive the interpreter.
auto &compilations = *new std::map<const pjrt::HostedLibrary *, nb::object>;

void endCompilations() {
  isEnding = true;
  std::exchange(compilations, {});
  Compilation::abandonShared();
  nb::gil_scoped_release released;
  std::lock_guard wait(compiling);
}

/// Runs `work` with the GIL, on a thread that lacks it.
llvm::Error compileInPython(llvm::function_ref<void()> work) {
  std::shared_lock lock(compiling);
  if (!Py_IsInitialized())
    return makeError(std::errc::operation_canceled, "Python is ending");
  try {
    nb::gil_scoped_acquire gil;
    work();
    return llvm::Error::success();
  } catch (...) {
    return takeException(std::errc::invalid_argument);
  }
}

class JaxLibrary : public pjrt::HostedLibrary {
public:
  /// The compilation's callbacks start with `placeholders` for those that JAX passes with a call.
  JaxLibrary(std::shared_ptr<Library> library, nb::handle compilation, size_t placeholders,
             nb::handle callBack)
      : HostedLibrary(std::move(library), nb::cast<Compilation &>(compilation).getThreads()),
        placeholders(placeholders), callBack(callBack) {
    const nb::list &callbacks = nb::cast<Compilation &>(compilation).getCallbacks();
    if (callbacks.size() > placeholders)
      handlersCallbacks = nb::handle(callbacks)[nb::slice(placeholders, callbacks.size())];
    if (!isEnding)
      compilations[this] = nb::borrow(compilation);
  }

  ~JaxLibrary() override {
    nb::handle list = handlersCallbacks.release();
    if (list ? nb::is_alive() : !isEnding) {
      nb::gil_scoped_acquire gil;
      list.dec_ref();
      // Freeing a handler may free other libraries, so that comes after the map has changed.
      auto removed = compilations.extract(this);
    }
  }

  /// JAX may hold the GIL here. The work gets a thread of its own, as it did the first time.
  llvm::Error useOptions(Compile work) const override {
    nb::gil_scoped_acquire gil;
    nb::gil_scoped_release released;
    std::lock_guard lock(recompiling);
    std::optional<llvm::Error> error;
    std::thread([&] {
      error = compileInPython([&] {
        nb::object compilation = getCompilation();
        nb::cast<Compilation &>(compilation).repeat(work);
      });
    }).join();
    return std::move(*error);
  }

  llvm::Expected<std::unique_ptr<HostedLibrary>>
  adopt(std::shared_ptr<Library> other) const override try {
    nb::gil_scoped_acquire gil;
    return std::make_unique<JaxLibrary>(std::move(other), getCompilation(), placeholders, callBack);
  } catch (...) {
    return takeException(std::errc::operation_canceled);
  }

  llvm::Error supervise(llvm::ArrayRef<void *> callbacks, Call call) const override try {
    if (callbacks.empty()) {
      callWith(handlersCallbacks, call);
      return llvm::Error::success();
    }
    nb::gil_scoped_acquire gil;
    nb::list callables;
    nb::object bind = nb::module_::import_("types").attr("MethodType");
    for (void *callback : callbacks)
      callables.append(bind(callBack, nb::handle(static_cast<PyObject *>(callback))));
    if (handlersCallbacks)
      callables.extend(handlersCallbacks);
    nb::gil_scoped_release released;
    callWith(callables, call);
    return llvm::Error::success();
  } catch (...) {
    return takeException(std::errc::io_error);
  }

private:
  nb::object getCompilation() const {
    auto found = compilations.find(this);
    if (found == compilations.end())
      throw Refusal{"Python is ending"};
    return found->second;
  }

  void callWith(nb::handle callables, Call call) const {
    Interruptible interruptible(isCancellable);
    interruptible.run([&] {
      CallbackScope scope(callables);
      scope.check(call(interruptible.getFlag()));
    });
  }

  bool isCancellable = canBeCancelled(*library);
  mutable std::mutex recompiling;
  size_t placeholders;
  nb::handle callBack;
  /// Null, or a list of those in the programs that handlers returned.
  nb::object handlersCallbacks;
};

class JaxHost : public pjrt::Host {
public:
  JaxHost(nb::handle compiler, nb::handle callBack) : compiler(compiler), callBack(callBack) {}

  llvm::Expected<std::unique_ptr<pjrt::HostedLibrary>> compile(Request request) const override {
    std::vector<std::string> names;
    for (const Signature::Op &op : request.namedOps)
      names.push_back(op.name);
    std::unique_ptr<pjrt::HostedLibrary> hosted;
    if (llvm::Error error = compileInPython([&] {
          nb::object made =
              compiler(std::move(request.module), names, request.callbackCount, request.deviceCount,
                       nb::bytes(request.xlaOptions.data(), request.xlaOptions.size()));
          hosted = std::make_unique<JaxLibrary>(nb::cast<const Executable &>(made[1]).getLibrary(),
                                                made[0], request.callbackCount, callBack);
        }))
      return error;
    return hosted;
  }

private:
  nb::handle compiler, callBack;
};

} // namespace

intptr_t python::makeJaxHost(nb::object compile, nb::object callBack) {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(endCompilations));
  const pjrt::Host *host = new JaxHost(compile.release(), callBack.release());
  return reinterpret_cast<intptr_t>(host);
}
