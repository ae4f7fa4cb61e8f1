#pragma once

#include "Dialect/Tenon/Tenon.h"
#include "Link/DataObject.h"
#include "tenon/NativeKernel.h"

namespace tenon {

/// Writes the tables of runtime/native/sites.h, and returns the kernels that are to be linked in.
/// `source` is the name of the program's file.
mlir::FailureOr<std::vector<NativeKernel::Object>>
writeSites(llvm::ArrayRef<SiteOp> sites, llvm::StringRef source, DataObject &data);

} // namespace tenon
