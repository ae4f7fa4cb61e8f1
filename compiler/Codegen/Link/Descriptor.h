// The tables of runtime/program.h, from which the runtime answers `tenon_query`.
#pragma once

#include "Codegen/Link/DataObject.h"
#include "Codegen/Link/Interface.h"
#include "Codegen/Link/SideFileSummary.h"
#include "Codegen/Processor.h"
#include "Dialect/Tenon/Tenon.h"

namespace tenon {

mlir::FailureOr<FunctionInterface> getInterface(EntryOp entry);

/// `code` is the symbol of the entry's function. `firstSite` is where its sites start among the
/// library's.
mlir::FailureOr<DataObject::Symbol> writeProgram(EntryOp entry, const FunctionInterface &interface,
                                                 llvm::StringRef code, int64_t firstSite,
                                                 DataObject &data);

/// `weights` matters only if there is a side file.
void writeImage(llvm::ArrayRef<DataObject::Symbol> programs, const LibraryInterface &interface,
                const Processor &target, bool hasSites, const SideFileSummary &weights,
                DataObject &data);

} // namespace tenon
