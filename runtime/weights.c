// Reads the side file into the room that the library keeps for its weights. The code thus addresses
// them as it does embedded ones, and unloading the library frees them. A mapping of the file would
// change, or fault, when somebody wrote to it.
#include "home.h"
#include "program.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REFUSE(...) tenon_fail(context, TENON_UNUSABLE, __VA_ARGS__)

// A piece is still in the processor's cache when it is summed.
enum { PIECE_BYTES = 256 << 10 };

static atomic_bool is_loaded;

// The process of the thread that is loading, or 0. Unlike a mutex, a fork cannot leave it held.
static atomic_int loader;

static void lock(void) {
  int own = getpid();
  while (atomic_exchange(&loader, own) == own)
    syscall(SYS_futex, &loader, FUTEX_WAIT_PRIVATE, own, NULL, NULL, 0);
}

static void unlock(void) {
  loader = 0;
  syscall(SYS_futex, &loader, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

static tenon_status check_header(tenon_context *context, const char *path, int file) {
  const tenon_weights_header *expected = &tenon_compiled_image.weights_header;
  tenon_weights_header found = {0};
  ssize_t length = read(file, &found, sizeof found);
  off_t size = lseek(file, 0, SEEK_END);
  if (length < 0 || size < 0)
    return REFUSE("cannot read the weights in %s: %m", path);
  if (memcmp(found.magic, expected->magic, sizeof found.magic) != 0)
    return REFUSE("%s is not a file of weights that Tenon wrote", path);
  if (length == sizeof found && found.version != expected->version)
    return REFUSE("%s has version %" PRIu64 " of the format, expected %" PRIu64
                  "; use the file that was written with the library",
                  path, found.version, expected->version);
  if (length == sizeof found && memcmp(&found, expected, sizeof found) != 0)
    return REFUSE("%s holds the weights of another library; use the file that was written with "
                  "this one",
                  path);
  uint64_t whole = TENON_WEIGHTS_ALIGNMENT + expected->bytes;
  if ((uint64_t)size != whole)
    return REFUSE("%s is truncated or damaged: it has %" PRIu64 " bytes, expected %" PRIu64, path,
                  (uint64_t)size, whole);
  return TENON_OK;
}

static tenon_status read_weights(tenon_context *context, const char *path, int file) {
  char *room = tenon_compiled_image.weights_room;
  uint64_t bytes = tenon_compiled_image.weights_header.bytes;
  madvise(room, bytes, MADV_HUGEPAGE);
  tenon_checksum sum = {0};
  for (uint64_t done = 0, summed = 0; done < bytes;) {
    ssize_t length =
        pread(file, room + done, bytes - done < PIECE_BYTES ? bytes - done : PIECE_BYTES,
              TENON_WEIGHTS_ALIGNMENT + done);
    if (length < 0 && errno == EINTR)
      continue;
    if (length < 0)
      return REFUSE("cannot read the weights in %s: %m", path);
    if (length == 0)
      return REFUSE("%s was truncated while it was being read", path);
    done += length;
    summed += tenon_add_to_checksum(&sum, room + summed, done - summed);
  }
  if (memcmp(&sum, &tenon_compiled_image.weights_checksum, sizeof sum) != 0)
    return REFUSE("%s " TENON_WEIGHTS_CHANGED, path);
  is_loaded = true;
  mprotect(room, bytes, PROT_READ);
  return TENON_OK;
}

static tenon_status load(tenon_context *context, const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0)
    return REFUSE("cannot read the weights in %s: %m", path);
  tenon_status status = check_header(context, path, file);
  lock();
  if (!status && !is_loaded)
    status = read_weights(context, path, file);
  unlock();
  close(file);
  return status;
}

__attribute__((noinline)) static tenon_status load_from_home(tenon_context *context) {
  char path[PATH_MAX + NAME_MAX];
  snprintf(path, sizeof path, "%s%s", tenon_get_home(), tenon_compiled_image.library.weights_file);
  return load(context, path);
}

tenon_status tenon_load_weights(tenon_context *context, const char *path) {
  if (path)
    return load(context, path);
  return is_loaded ? TENON_OK : load_from_home(context);
}
