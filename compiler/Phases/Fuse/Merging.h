#pragma once

#include "Phases/Fuse/Group.h"

#include <variant>

namespace tenon {

/// An op that stays outside kernels, or a kernel to be.
using Step = std::variant<mlir::Operation *, Group>;

/// The steps that compute `block`, in an order that respects their dependencies. With `fuse`,
/// groups are joined wherever `grouper` and that order allow.
std::vector<Step> groupBlock(mlir::Block &block, const Storage &storage, Grouper &grouper,
                             bool fuse);

} // namespace tenon
