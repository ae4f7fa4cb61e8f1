#include "Interruption.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"

#include <csignal>
#include <dlfcn.h>
#include <pthread.h>

using namespace tenon::python;

static volatile int32_t interrupted = 0;
static pthread_t mainThread;
/// How many `Interruptible`s the main thread has; a callback may call another program.
static int depth = 0;
/// `_signal.getsignal`, which is called without the interpreter's dispatch.
static PyCFunction getSignal;
static nb::handle signalModule, defaultHandler;

static void onInterrupt(int number) {
  int saved = errno;
  PyErr_SetInterruptEx(number);
  __atomic_store_n(&interrupted, 1, __ATOMIC_SEQ_CST);
  errno = saved;
}

/// Another extension may have installed a handler that Python does not know of.
static bool isInInterpreter(void (*handler)(int)) {
  static llvm::SmallDenseMap<void *, bool> known;
  auto [entry, isNew] = known.try_emplace(reinterpret_cast<void *>(handler));
  Dl_info found, interpreter;
  if (isNew)
    entry->second = dladdr(entry->first, &found) &&
                    dladdr(reinterpret_cast<void *>(&PyErr_SetInterruptEx), &interpreter) &&
                    found.dli_fbase == interpreter.dli_fbase;
  return entry->second;
}

static nb::object getHandler(int number) {
  return own(getSignal(signalModule.ptr(), nb::int_(number).ptr()));
}

/// Every call asks, and Python answers sooner than the system does.
static bool isHandledByUser(int number, bool hasGil) {
  if (!hasGil) {
    struct sigaction action;
    sigaction(number, nullptr, &action);
    if (!isInInterpreter(action.sa_handler))
      return false;
    nb::gil_scoped_acquire gil;
    return isHandledByUser(number, /*hasGil=*/true);
  }
  nb::object handler = getHandler(number);
  return PyCallable_Check(handler.ptr()) && !(number == SIGINT && handler.is(defaultHandler));
}

/// `signal.signal` puts Python's handler back. Only the system can tell, which costs as much as a
/// small call, so one that follows right on another does not ask.
static void takeOverFromPython() {
  // About 20 microseconds. The system's clock takes three times as long to read.
  constexpr uint64_t kSoonCycles = 50000;
  static uint64_t lastLook;
  uint64_t now = __builtin_readcyclecounter();
  if (now - lastLook < kSoonCycles)
    return;
  lastLook = now;
  struct sigaction action;
  sigaction(SIGINT, nullptr, &action);
  if (!isInInterpreter(action.sa_handler))
    return;
  action.sa_handler = onInterrupt;
  sigaction(SIGINT, &action, nullptr);
  nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0)
    throw Interruption();
}

void tenon::python::initializeInterruptions() {
  mainThread =
      nb::cast<pthread_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  // `signal.getsignal` wraps this one in Python.
  nb::module_ signals = nb::module_::import_("_signal");
  nb::object function = signals.attr("getsignal");
  if (PyCFunction_GetFlags(function.ptr()) != METH_O)
    throw Refusal{"this Python's _signal.getsignal is not the built-in function of one argument"};
  getSignal = PyCFunction_GetFunction(function.ptr());
  signalModule = nb::object(signals).release();
  defaultHandler = nb::object(signals.attr("default_int_handler")).release();
  pthread_atfork(nullptr, nullptr, [] {
    if (!pthread_equal(std::exchange(mainThread, pthread_self()), pthread_self()))
      depth = 0;
  });
}

bool tenon::python::isMainThread() { return pthread_equal(pthread_self(), mainThread); }

Interruptible::Interruptible(bool canStop, bool hasGil) {
  if (!canStop || !isMainThread())
    return;
  // The flag must stay raised for an outer call, whose loops may have ended early.
  if (depth == 0 && interrupted) {
    interrupted = 0;
    nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0)
      throw Interruption();
  }
  bool hasHandler = llvm::any_of(std::array{SIGINT, SIGTERM, SIGALRM},
                                 [&](int number) { return isHandledByUser(number, hasGil); });
  if (!hasHandler)
    takeOverFromPython();
  flag = hasHandler ? &hasHandlerRaised : &interrupted;
  ++depth;
}

Interruptible::~Interruptible() {
  if (flag)
    --depth;
}

void Interruptible::runHandlers() {
  nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() == 0)
    return;
  interruption = std::make_exception_ptr(Interruption());
  __atomic_store_n(&hasHandlerRaised, 1, __ATOMIC_SEQ_CST);
}

void Interruptible::run(llvm::function_ref<void()> work, bool postsJobs) {
  std::exception_ptr thrown;
  bool isRefused = false;
  auto attempt = [&] {
    try {
      work();
    } catch (const Refusal &) {
      isRefused = true;
      thrown = std::current_exception();
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  bool hasHandler = flag == &hasHandlerRaised;
  if (hasHandler || postsJobs)
    CallingThread().serve(attempt, [&] {
      if (hasHandler)
        runHandlers();
    });
  else
    attempt();

  if (interruption)
    std::rethrow_exception(interruption);
  if (isRefused && isInterrupted()) {
    nb::gil_scoped_acquire gil;
    // Python code that ran meanwhile may have had the exception already.
    if (PyErr_CheckSignals() == 0)
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw Interruption();
  }
  if (thrown)
    std::rethrow_exception(thrown);
}
