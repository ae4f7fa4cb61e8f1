#include "Signals.h"

#include "Base/Support/TemporaryPath.h"

#include <csignal>
#include <pthread.h>

using namespace tenon;

static sigset_t awaited;

static void *awaitSignal(void *progress) {
  int number = 0;
  sigwait(&awaited, &number);
  TemporaryPath::abandonAll();
  static_cast<ProgressLine *>(progress)->close();
  // Dying of the signal, unlike any exit status, also stops the shell's loop or script.
  signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &awaited, nullptr);
  raise(number);
  return nullptr;
}

ProgressLine &cli::endCleanlyOnSignals() {
  sigemptyset(&awaited);
  for (int number : {SIGINT, SIGTERM, SIGHUP}) {
    // A shell's background job, or one under nohup, starts out ignoring some.
    struct sigaction inherited;
    sigaction(number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN)
      sigaddset(&awaited, number);
  }
  // Later threads inherit the mask, so the signals reach only the one that waits for them.
  pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
  TemporaryPath::track();
  // It is never destroyed, for a signal may come while the process exits.
  auto *progress = new ProgressLine;
  pthread_t thread;
  if (pthread_create(&thread, nullptr, awaitSignal, progress) != 0)
    pthread_sigmask(SIG_UNBLOCK, &awaited, nullptr);
  return *progress;
}
