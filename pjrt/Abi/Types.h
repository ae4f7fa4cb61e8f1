// This folder declares the part of PJRT's C interface, version 0.90, that Tenon uses. Names and
// layouts are XLA's, and scripts/check_pjrt_abi.py compares them with its headers.
#pragma once

#include <cstddef>
#include <cstdint>

enum { PJRT_API_MAJOR = 0, PJRT_API_MINOR = 90 };

// The client holds these by pointer only, so the plug-in defines them as it likes.
struct PJRT_Buffer;
struct PJRT_Client;
struct PJRT_Device;
struct PJRT_DeviceAssignmentSerialized;
struct PJRT_DeviceDescription;
struct PJRT_Error;
struct PJRT_Event;
struct PJRT_Executable;
struct PJRT_ExecuteContext;
struct PJRT_LoadedExecutable;
struct PJRT_Memory;
struct PJRT_SerializedCompileOptions;
struct PJRT_SerializedExecutable;

enum PJRT_Extension_Type : uint32_t {
  PJRT_Extension_Type_Profiler = 1,
  PJRT_Extension_Type_FFI = 5,
};

enum PJRT_Error_Code : uint32_t {
  PJRT_Error_Code_CANCELLED = 1,
  PJRT_Error_Code_INVALID_ARGUMENT = 3,
  PJRT_Error_Code_RESOURCE_EXHAUSTED = 8,
  PJRT_Error_Code_UNIMPLEMENTED = 12,
  PJRT_Error_Code_INTERNAL = 13,
};

enum PJRT_NamedValue_Type : uint32_t {
  PJRT_NamedValue_kString = 0,
  PJRT_NamedValue_kInt64 = 1,
  PJRT_NamedValue_kInt64List = 2,
};

enum PJRT_Buffer_Type : uint32_t {
  PJRT_Buffer_Type_TOKEN = 23,
  PJRT_Buffer_Type_PRED = 1,
  PJRT_Buffer_Type_S2 = 24,
  PJRT_Buffer_Type_S4 = 21,
  PJRT_Buffer_Type_S8 = 2,
  PJRT_Buffer_Type_S16 = 3,
  PJRT_Buffer_Type_S32 = 4,
  PJRT_Buffer_Type_S64 = 5,
  PJRT_Buffer_Type_U2 = 25,
  PJRT_Buffer_Type_U4 = 22,
  PJRT_Buffer_Type_U8 = 6,
  PJRT_Buffer_Type_U16 = 7,
  PJRT_Buffer_Type_U32 = 8,
  PJRT_Buffer_Type_U64 = 9,
  PJRT_Buffer_Type_F4E2M1FN = 29,
  PJRT_Buffer_Type_F8E3M4 = 27,
  PJRT_Buffer_Type_F8E4M3 = 26,
  PJRT_Buffer_Type_F8E4M3B11FNUZ = 18,
  PJRT_Buffer_Type_F8E4M3FN = 17,
  PJRT_Buffer_Type_F8E4M3FNUZ = 20,
  PJRT_Buffer_Type_F8E5M2 = 16,
  PJRT_Buffer_Type_F8E5M2FNUZ = 19,
  PJRT_Buffer_Type_F8E8M0FNU = 28,
  PJRT_Buffer_Type_BF16 = 13,
  PJRT_Buffer_Type_F16 = 10,
  PJRT_Buffer_Type_F32 = 11,
  PJRT_Buffer_Type_F64 = 12,
  PJRT_Buffer_Type_C64 = 14,
  PJRT_Buffer_Type_C128 = 15,
};

enum PJRT_HostBufferSemantics : uint32_t {
  PJRT_HostBufferSemantics_kImmutableZeroCopy = 2,
  PJRT_HostBufferSemantics_kMutableZeroCopy = 3,
};

enum PJRT_Buffer_MemoryLayout_Type : uint32_t { PJRT_Buffer_MemoryLayout_Type_Strides = 1 };

struct PJRT_Extension_Base {
  size_t struct_size;
  PJRT_Extension_Type type;
  PJRT_Extension_Base *next;
};

/// How most structs start. Later versions only append fields, and `struct_size` says where the last
/// one ends that the struct's maker knows.
struct Versioned {
  size_t struct_size;
  PJRT_Extension_Base *extension_start;
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
/// The `struct_size` of a `Versioned`, which leaves out the padding at its end. A derived class
/// starts in that padding.
template <typename Struct>
constexpr size_t getStructSize() {
  struct Longer : Struct {
    char appended;
  };
  return offsetof(Longer, appended);
}
#pragma GCC diagnostic pop

struct PJRT_Api_Version : Versioned {
  int major_version, minor_version;
};

struct PJRT_NamedValue : Versioned {
  const char *name;
  size_t name_size;
  PJRT_NamedValue_Type type;
  union {
    const char *string_value;
    int64_t int64_value;
    const int64_t *int64_array_value;
  };
  /// Counts characters or a list's items, and is otherwise 1.
  size_t value_size;
};

struct PJRT_Program : Versioned {
  char *code;
  size_t code_size;
  const char *format;
  size_t format_size;
};

struct PJRT_Buffer_MemoryLayout_Tiled : Versioned {
  const int64_t *minor_to_major;
  size_t minor_to_major_size;
  const int64_t *tile_dims;
  const size_t *tile_dim_sizes;
  size_t num_tiles;
};

struct PJRT_Buffer_MemoryLayout_Strides : Versioned {
  const int64_t *byte_strides;
  size_t num_byte_strides;
};

struct PJRT_Buffer_MemoryLayout : Versioned {
  union {
    PJRT_Buffer_MemoryLayout_Tiled tiled;
    PJRT_Buffer_MemoryLayout_Strides strides;
  };
  PJRT_Buffer_MemoryLayout_Type type;
};

struct PJRT_ExecuteOptions : Versioned {
  void *send_callbacks, *recv_callbacks;
  size_t num_send_ops, num_recv_ops;
  int launch_id;
  const int64_t *non_donatable_input_indices;
  size_t num_non_donatable_input_indices;
  PJRT_ExecuteContext *context;
  const char *call_location;
  size_t num_tasks;
  int *task_ids;
  int64_t *incarnation_ids;
};

using PJRT_Event_OnReadyCallback = void (*)(PJRT_Error *, void *);
