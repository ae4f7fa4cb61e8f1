// A bitonic sorting network in vectors, and the selection of the first places of a row with it.
#pragma once

#include "Targets/Cpu/Sort/Sorts.h"

namespace tenon::sorting {

/// Whether the network can sort by `keys`, in rows of this length.
bool fitsNetwork(llvm::ArrayRef<Key> keys, const Index &length);

/// The longest row that it sorts sooner than a radix sort does.
int64_t getMaxNetworkLength(llvm::ArrayRef<Key> keys, const Processor &target);

/// Whether so few of a row's places are wanted that selecting them beats sorting it.
bool repaysSelection(int64_t places, int64_t length);

/// Sorts a row, and copies it to `columns`.
Order emitNetworkSort(Evaluator &b, Reader read, const Columns &columns, int64_t length,
                      llvm::ArrayRef<Key> keys);

/// The order of the row's first `places` ranks.
Order emitNetworkSelection(Evaluator &b, Reader read, int64_t length, int64_t places,
                           llvm::ArrayRef<Key> keys);

} // namespace tenon::sorting
