// The arguments of the entries that make, copy and describe buffers.
#pragma once

#include "pjrt/Abi/Types.h"

struct PJRT_Client_BufferFromHostBuffer_Args : Versioned {
  PJRT_Client *client;
  const void *data;
  PJRT_Buffer_Type type;
  const int64_t *dims;
  size_t num_dims;
  const int64_t *byte_strides;
  size_t num_byte_strides;
  PJRT_HostBufferSemantics host_buffer_semantics;
  PJRT_Device *device;
  PJRT_Memory *memory;
  PJRT_Buffer_MemoryLayout *device_layout;
  PJRT_Event *done_with_host_buffer;
  PJRT_Buffer *buffer;
};

struct PJRT_Client_CreateViewOfDeviceBuffer_Args : Versioned {
  PJRT_Client *client;
  void *device_buffer_ptr;
  const int64_t *dims;
  size_t num_dims;
  PJRT_Buffer_Type element_type;
  PJRT_Buffer_MemoryLayout *layout;
  PJRT_Device *device;
  void (*on_delete_callback)(void *, void *);
  void *on_delete_callback_arg;
  intptr_t stream;
  PJRT_Buffer *buffer;
  PJRT_Memory *memory;
};

struct PJRT_Client_CreateUninitializedBuffer_Args : Versioned {
  PJRT_Client *client;
  const int64_t *shape_dims;
  size_t shape_num_dims;
  PJRT_Buffer_Type shape_element_type;
  PJRT_Buffer_MemoryLayout *shape_layout;
  PJRT_Device *device;
  PJRT_Memory *memory;
  PJRT_Buffer *buffer;
};

struct PJRT_Buffer_ToHostBuffer_Args : Versioned {
  PJRT_Buffer *src;
  PJRT_Buffer_MemoryLayout *host_layout;
  void *dst;
  size_t dst_size;
  PJRT_Event *event;
};

struct PJRT_Buffer_CopyToDevice_Args : Versioned {
  PJRT_Buffer *buffer;
  PJRT_Device *dst_device;
  PJRT_Buffer *dst_buffer;
};

struct PJRT_Buffer_CopyToMemory_Args : Versioned {
  PJRT_Buffer *buffer;
  PJRT_Memory *dst_memory;
  PJRT_Buffer *dst_buffer;
};

struct PJRT_Buffer_Destroy_Args : Versioned {
  PJRT_Buffer *buffer;
};

struct PJRT_Buffer_Delete_Args : Versioned {
  PJRT_Buffer *buffer;
};

struct PJRT_Buffer_IsDeleted_Args : Versioned {
  PJRT_Buffer *buffer;
  bool is_deleted;
};

struct PJRT_Buffer_ReadyEvent_Args : Versioned {
  PJRT_Buffer *buffer;
  PJRT_Event *event;
};

struct PJRT_Buffer_ElementType_Args : Versioned {
  PJRT_Buffer *buffer;
  PJRT_Buffer_Type type;
};

struct PJRT_Buffer_Dimensions_Args : Versioned {
  PJRT_Buffer *buffer;
  const int64_t *dims;
  size_t num_dims;
};

struct PJRT_Buffer_UnpaddedDimensions_Args : Versioned {
  PJRT_Buffer *buffer;
  const int64_t *unpadded_dims;
  size_t num_dims;
};

struct PJRT_Buffer_DynamicDimensionIndices_Args : Versioned {
  PJRT_Buffer *buffer;
  const size_t *dynamic_dim_indices;
  size_t num_dynamic_dims;
};

struct PJRT_Buffer_OnDeviceSizeInBytes_Args : Versioned {
  PJRT_Buffer *buffer;
  size_t on_device_size_in_bytes;
};

struct PJRT_Buffer_Device_Args : Versioned {
  PJRT_Buffer *buffer;
  PJRT_Device *device;
};

struct PJRT_Buffer_Memory_Args : Versioned {
  PJRT_Buffer *buffer;
  PJRT_Memory *memory;
};

struct PJRT_Buffer_IsOnCpu_Args : Versioned {
  PJRT_Buffer *buffer;
  bool is_on_cpu;
};

struct PJRT_Buffer_IncreaseExternalReferenceCount_Args : Versioned {
  PJRT_Buffer *buffer;
};

struct PJRT_Buffer_DecreaseExternalReferenceCount_Args : Versioned {
  PJRT_Buffer *buffer;
};

struct PJRT_Buffer_OpaqueDeviceMemoryDataPointer_Args : Versioned {
  PJRT_Buffer *buffer;
  void *device_memory_ptr;
};

struct PJRT_Buffer_UnsafePointer_Args : Versioned {
  PJRT_Buffer *buffer;
  uintptr_t buffer_pointer;
};
