#pragma once

#include "Dialect/Tenon/Tenon.h"
#include "Emit/CpuTarget.h"
#include "Link/DataObject.h"

namespace tenon {

/// Writes the tables of runtime/program.h, from which the runtime answers `tenon_query`.
mlir::LogicalResult writeDescriptor(llvm::ArrayRef<EntryOp> entries, const CpuTarget &target,
                                    bool hasSites, DataObject &data);

} // namespace tenon
