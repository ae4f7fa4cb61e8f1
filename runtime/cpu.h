// What differs between architectures. All of the runtime runs on any processor of its own.
#pragma once

#include <stdint.h>

#define TENON_LACKS(name)                                                                          \
  "the library needs " name ", which this CPU lacks; compile it with another --cpu"

// Bit i of `needed` stands for the i-th entry of the architecture's .def file. Returns null, or a
// complaint about the first of them that this CPU lacks.
const char *tenon_find_missing_feature(uint64_t needed);

// The floating-point mode is the direction of rounding and the treatment of subnormal numbers.
#ifdef __aarch64__

#include <arm_acle.h>

enum { DEFAULT_FLOAT_MODE = 0, FLOAT_STATUS_BITS = 0 };

static inline uint32_t get_float_mode(void) { return __arm_rsr64("fpcr"); }
static inline void set_float_mode(uint32_t mode) { __arm_wsr64("fpcr", mode); }
// YIELD takes no time on most cores.
static inline void pause_briefly(void) { __isb(15); }

#else

#include <xmmintrin.h>

enum { DEFAULT_FLOAT_MODE = _MM_MASK_MASK, FLOAT_STATUS_BITS = _MM_EXCEPT_MASK };

static inline uint32_t get_float_mode(void) { return _mm_getcsr(); }
static inline void set_float_mode(uint32_t mode) { _mm_setcsr(mode); }
static inline void pause_briefly(void) { _mm_pause(); }

#endif

// Generated code rounds to nearest, keeps subnormals and does not trap, whatever its caller does.
// Reading the mode is quick and setting it is not. This returns the mode to go back to.
static inline uint32_t enter_default_float_mode(void) {
  uint32_t mode = get_float_mode();
  if ((mode & ~FLOAT_STATUS_BITS) != DEFAULT_FLOAT_MODE)
    set_float_mode(DEFAULT_FLOAT_MODE);
  return mode;
}

static inline void leave_default_float_mode(uint32_t mode) {
  if ((mode & ~FLOAT_STATUS_BITS) != DEFAULT_FLOAT_MODE)
    set_float_mode(mode);
}
