// The parts of XLA's FFI whose names or sizes differ between the releases of jaxlib. Declaring them
// here gives one runtime, with the same layouts, whichever release's header it is built with.
#pragma once

#include "xla/ffi/api/c_api.h"

// Tenon implements version 0.6. Later ones append functions to the table, which handlers may call
// without looking at its size. No version has added more than three, so that many slots are spare
// for each of those that Tenon admits.
enum {
  TENON_FFI_OLDEST_MINOR = 1,
  TENON_FFI_MINOR = 6,
  TENON_FFI_NEWEST_MINOR = 20,
  TENON_FFI_SPARE_SLOTS = 3 * (TENON_FFI_NEWEST_MINOR - TENON_FFI_MINOR)
};

// XLA_FFI_Handler_Bundle up to `execute`. What follows there is for GPUs.
typedef struct tenon_stages {
  XLA_FFI_Handler *instantiate, *prepare, *initialize, *execute;
} tenon_stages;

// The arguments of XLA_FFI_Error_GetDetails. Those of XLA_FFI_Error_GetMessage end before `code`.
typedef struct tenon_error_details_args {
  size_t struct_size;
  void *extension_start;
  XLA_FFI_Error *error;
  const char *message;
  XLA_FFI_Error_Code code;
} tenon_error_details_args;

// Of XLA_FFI_InvokeContext_Get, also called XLA_FFI_ExecutionContext_Get.
typedef struct tenon_user_data_args {
  size_t struct_size;
  void *extension_start, *ctx;
  XLA_FFI_TypeId *type_id;
  void *data;
} tenon_user_data_args;

// Of XLA_FFI_InvokeContext_FindExtension.
typedef struct tenon_extension_args {
  size_t struct_size;
  void *extension_start, *ctx;
  int64_t extension_type;
  const void *extension;
} tenon_extension_args;

// Of XLA_FFI_CustomOptions_Get.
typedef struct tenon_options_args {
  size_t struct_size;
  void *extension_start, *ctx;
  const XLA_FFI_Attrs *attrs;
} tenon_options_args;

// Of XLA_FFI_LogicalDeviceInfo_Get.
typedef struct tenon_logical_device_args {
  size_t struct_size;
  void *extension_start, *ctx;
  int32_t replica_id, partition_id, replica_count, partition_count;
} tenon_logical_device_args;

// XLA_FFI_Api.
typedef struct tenon_ffi_table {
  size_t struct_size;
  void *extension_start;
  XLA_FFI_Api_Version api_version;
  const void *internal_api;
  XLA_FFI_Error_Create *create_error;
  void (*describe_error)(tenon_error_details_args *args);
  XLA_FFI_Error_Destroy *destroy_error;
  XLA_FFI_Handler_Register *register_handler;
  XLA_FFI_Stream_Get *get_stream;
  XLA_FFI_Type_Register *register_type;
  XLA_FFI_Error *(*get_data)(tenon_user_data_args *args);
  XLA_FFI_State_Set *set_state;
  XLA_FFI_State_Get *get_state;
  XLA_FFI_DeviceMemory_Allocate *allocate;
  XLA_FFI_DeviceMemory_Free *deallocate;
  XLA_FFI_ThreadPool_Schedule *schedule;
  XLA_FFI_ThreadPool_NumThreads *count_threads;
  XLA_FFI_Future_Create *create_future;
  XLA_FFI_Future_SetAvailable *set_available;
  XLA_FFI_Future_SetError *set_error;
  XLA_FFI_RunId_Get *get_run_id;
  XLA_FFI_DeviceOrdinal_Get *get_device;
  XLA_FFI_Error *(*find_extension)(tenon_extension_args *args);
  XLA_FFI_Error *(*get_options)(tenon_options_args *args);
  XLA_FFI_Error *(*get_logical_device)(tenon_logical_device_args *args);
  XLA_FFI_Error *(*spare[TENON_FFI_SPARE_SLOTS])(void *args);
} tenon_ffi_table;
