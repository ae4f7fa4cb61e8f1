// Types and attributes as IRDL sees them: a name and a list of parameters. A type is a TypeAttr.
#pragma once

#include "mlir/IR/Attributes.h"

namespace tenon::matching {

/// Such as "!builtin.tensor" or "#stablehlo.dot".
std::string getBaseName(mlir::Attribute value);

/// Empty for a base whose parameters cannot be read, and for one that was loaded from IRDL.
llvm::SmallVector<llvm::StringRef> getParameterNames(llvm::StringRef baseName);

llvm::SmallVector<mlir::Attribute> getParameters(mlir::Attribute value);

} // namespace tenon::matching
