#pragma once

#include "runtime/native/ffi.h"
#include "tenon/NativeKernel.h"

namespace tenon {

/// False if the frame is a call, and no such query.
inline bool answerMetadataQuery(XLA_FFI_CallFrame *frame) {
  auto *query = reinterpret_cast<XLA_FFI_Metadata_Extension *>(frame->extension_start);
  if (query)
    query->metadata->api_version = frame->api->api_version;
  return query;
}

/// The FFI handler of a kernel that is part of Tenon. It answers the query for metadata, and
/// otherwise calls `execute` with the kernel's `NativeKernel::Address::data`.
template <typename Data, XLA_FFI_Error *execute(Data &, XLA_FFI_CallFrame *)>
XLA_FFI_Error *ownHandler(XLA_FFI_CallFrame *frame) {
  if (answerMetadataQuery(frame))
    return nullptr;
  XLA_FFI_TypeId type{NativeKernel::Address::kDataTypeId};
  tenon_user_data_args get{sizeof get, nullptr, frame->ctx, &type};
  if (XLA_FFI_Error *error = reinterpret_cast<const tenon_ffi_table *>(frame->api)->get_data(&get))
    return error;
  return execute(*static_cast<Data *>(get.data), frame);
}

} // namespace tenon
