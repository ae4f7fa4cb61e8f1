// What products want to know about a processor.
#pragma once

#include "Codegen/Processor.h"

namespace tenon::contraction {

/// The data cache of one core.
int64_t getFirstLevelBytes(const Processor &target);

/// Whether there is a dot instruction for bf16 that is faster than multiplying in f32.
bool gainsByBf16Dots(const Processor &target);

/// With TENON_EMULATE_DOTS in the environment, products are laid out for the dot instructions and
/// computed in plain vector ops, so that tests reach those layouts on any machine.
bool emulatesDots();

} // namespace tenon::contraction
