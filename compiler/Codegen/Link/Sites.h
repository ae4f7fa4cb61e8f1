#pragma once

#include "Codegen/Link/DataObject.h"
#include "Dialect/Tenon/Tenon.h"
#include "runtime/native/sites.h"
#include "tenon/NativeKernel.h"

namespace tenon {

/// Writes the tables of runtime/native/sites.h.
class SiteWriter {
public:
  explicit SiteWriter(DataObject &data) : data(data) {}

  /// `source` is the name of the program's file.
  mlir::LogicalResult add(SiteOp site, llvm::StringRef source);
  int64_t size() const { return records.size(); }
  /// The name of some kernel that exists only in this process, if there is one.
  const std::optional<std::string> &getBoundKernel() const { return boundKernel; }
  /// Returns the kernels that are to be linked in.
  std::vector<NativeKernel::Object> finish();

private:
  void point(size_t offset, DataObject::Symbol target);
  void addKernel(const NativeKernel::File &file);
  void addKernel(const NativeKernel::Address &address);
  void addKernel(const NativeKernel::Object &object);
  void addSignature(mlir::FunctionType signature);

  DataObject &data;
  llvm::SmallVector<tenon_site, 0> records;
  llvm::SmallVector<DataObject::Pointer> pointers;
  std::vector<NativeKernel::Object> objects;
  std::optional<std::string> boundKernel;
};

} // namespace tenon
