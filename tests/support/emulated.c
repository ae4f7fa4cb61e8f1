// Usage: emulated LIBRARY THREADS [upward]
//
// Calls a library's first function once. The standard input holds each argument's extents and then
// its elements. The standard output gets each result's element type, rank, extents and elements.
#include "tenon/runtime.h"

#include <dlfcn.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static void require(int condition, const char *complaint) {
  if (!condition) {
    fprintf(stderr, "%s\n", complaint);
    exit(1);
  }
}

static size_t count_bytes(const tenon_type *type, const int64_t *shape) {
  static const size_t wider[TENON_COMPLEX_F64 + 1] = {
      [TENON_I16] = 2, [TENON_U16] = 2, [TENON_BF16] = 2,        [TENON_F16] = 2,
      [TENON_I32] = 4, [TENON_U32] = 4, [TENON_F32] = 4,         [TENON_I64] = 8,
      [TENON_U64] = 8, [TENON_F64] = 8, [TENON_COMPLEX_F32] = 8, [TENON_COMPLEX_F64] = 16};
  size_t bytes = wider[type->element] ? wider[type->element] : 1;
  for (int i = 0; i < type->rank; ++i)
    bytes *= shape[i];
  return bytes;
}

// The bytes end where memory that cannot be touched begins.
static void *allocate(size_t count) {
  size_t page = 1 << 16, size = (count / page + 1) * page;
  char *start = mmap(NULL, size + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED && !mprotect(start, size, PROT_READ | PROT_WRITE), "no memory");
  return start + size - count;
}

static void *read_bytes(size_t count) {
  void *bytes = allocate(count);
  require(fread(bytes, 1, count, stdin) == count, "the input is too short");
  return bytes;
}

int main(int argc, char **argv) {
  void *handle = dlopen(argv[1], RTLD_NOW);
  require(handle != NULL, dlerror());
  const char *error = NULL;
  const tenon_library *library =
      ((__typeof__(&tenon_query))dlsym(handle, "tenon_query"))(TENON_ABI_VERSION, &error);
  require(library != NULL, error);
  const tenon_function *f = library->functions[0];

  const int64_t *shapes[f->argument_count + 1];
  const void *arguments[f->argument_count + 1];
  for (int i = 0; i < f->argument_count; ++i) {
    shapes[i] = read_bytes(f->arguments[i].rank * sizeof(int64_t));
    arguments[i] = read_bytes(count_bytes(&f->arguments[i], shapes[i]));
  }
  int64_t *result_shapes[f->result_count + 1];
  for (int i = 0; i < f->result_count; ++i)
    result_shapes[i] = calloc(f->results[i].rank, sizeof(int64_t));
  tenon_context context = {.threads = atoi(argv[2])};
  require(!f->prepare(f, &context, shapes, result_shapes, &context.workspace_bytes), context.error);
  require(!posix_memalign(&context.workspace, TENON_WORKSPACE_ALIGNMENT, context.workspace_bytes),
          "no memory");
  void *results[f->result_count + 1];
  for (int i = 0; i < f->result_count; ++i)
    results[i] = allocate(count_bytes(&f->results[i], result_shapes[i]));

  require(!f->call(f, &context, shapes, arguments, results), context.error);
  if (argc > 3) {
    // The workers have started by now, in the usual mode.
    fesetround(FE_UPWARD);
    require(!f->call(f, &context, shapes, arguments, results), context.error);
  }

  for (int i = 0; i < f->result_count; ++i) {
    const tenon_type *type = &f->results[i];
    fwrite((int64_t[]){type->element, type->rank}, sizeof(int64_t), 2, stdout);
    fwrite(result_shapes[i], sizeof(int64_t), type->rank, stdout);
    fwrite(results[i], 1, count_bytes(type, result_shapes[i]), stdout);
  }
}
