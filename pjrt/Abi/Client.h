// The arguments of the entries for errors, events, the client, its devices and their memories.
#pragma once

#include "pjrt/Abi/Types.h"

struct PJRT_Error_Destroy_Args : Versioned {
  PJRT_Error *error;
};

struct PJRT_Error_Message_Args : Versioned {
  const PJRT_Error *error;
  const char *message;
  size_t message_size;
};

struct PJRT_Error_GetCode_Args : Versioned {
  const PJRT_Error *error;
  PJRT_Error_Code code;
};

struct PJRT_Plugin_Initialize_Args : Versioned {};

struct PJRT_Plugin_Attributes_Args : Versioned {
  const PJRT_NamedValue *attributes;
  size_t num_attributes;
};

struct PJRT_Event_Destroy_Args : Versioned {
  PJRT_Event *event;
};

struct PJRT_Event_IsReady_Args : Versioned {
  PJRT_Event *event;
  bool is_ready;
};

struct PJRT_Event_Error_Args : Versioned {
  PJRT_Event *event;
};

struct PJRT_Event_Await_Args : Versioned {
  PJRT_Event *event;
};

struct PJRT_Event_OnReady_Args : Versioned {
  PJRT_Event *event;
  PJRT_Event_OnReadyCallback callback;
  void *user_arg;
};

struct PJRT_Client_Create_Args : Versioned {
  const PJRT_NamedValue *create_options;
  size_t num_options;
  void *kv_get_callback, *kv_get_user_arg, *kv_put_callback, *kv_put_user_arg;
  PJRT_Client *client;
  void *kv_try_get_callback, *kv_try_get_user_arg;
};

struct PJRT_Client_Destroy_Args : Versioned {
  PJRT_Client *client;
};

struct PJRT_Client_PlatformName_Args : Versioned {
  PJRT_Client *client;
  const char *platform_name;
  size_t platform_name_size;
};

struct PJRT_Client_PlatformVersion_Args : Versioned {
  PJRT_Client *client;
  const char *platform_version;
  size_t platform_version_size;
};

struct PJRT_Client_ProcessIndex_Args : Versioned {
  PJRT_Client *client;
  int process_index;
};

struct PJRT_Client_Devices_Args : Versioned {
  PJRT_Client *client;
  PJRT_Device *const *devices;
  size_t num_devices;
};

struct PJRT_Client_AddressableDevices_Args : Versioned {
  PJRT_Client *client;
  PJRT_Device *const *addressable_devices;
  size_t num_addressable_devices;
};

struct PJRT_Client_AddressableMemories_Args : Versioned {
  PJRT_Client *client;
  PJRT_Memory *const *addressable_memories;
  size_t num_addressable_memories;
};

struct PJRT_Client_LookupDevice_Args : Versioned {
  PJRT_Client *client;
  int id;
  PJRT_Device *device;
};

struct PJRT_Client_LookupAddressableDevice_Args : Versioned {
  PJRT_Client *client;
  int local_hardware_id;
  PJRT_Device *addressable_device;
};

struct PJRT_Client_DefaultDeviceAssignment_Args : Versioned {
  PJRT_Client *client;
  int num_replicas, num_partitions;
  size_t default_assignment_size;
  int *default_assignment;
};

struct PJRT_DeviceDescription_Id_Args : Versioned {
  PJRT_DeviceDescription *device_description;
  int id;
};

struct PJRT_DeviceDescription_ProcessIndex_Args : Versioned {
  PJRT_DeviceDescription *device_description;
  int process_index;
};

struct PJRT_DeviceDescription_Attributes_Args : Versioned {
  PJRT_DeviceDescription *device_description;
  size_t num_attributes;
  const PJRT_NamedValue *attributes;
};

struct PJRT_DeviceDescription_Kind_Args : Versioned {
  PJRT_DeviceDescription *device_description;
  const char *device_kind;
  size_t device_kind_size;
};

struct PJRT_DeviceDescription_DebugString_Args : Versioned {
  PJRT_DeviceDescription *device_description;
  const char *debug_string;
  size_t debug_string_size;
};

struct PJRT_DeviceDescription_ToString_Args : Versioned {
  PJRT_DeviceDescription *device_description;
  const char *to_string;
  size_t to_string_size;
};

struct PJRT_Device_GetDescription_Args : Versioned {
  PJRT_Device *device;
  PJRT_DeviceDescription *device_description;
};

struct PJRT_Device_IsAddressable_Args : Versioned {
  PJRT_Device *device;
  bool is_addressable;
};

struct PJRT_Device_LocalHardwareId_Args : Versioned {
  PJRT_Device *device;
  int local_hardware_id;
};

struct PJRT_Device_AddressableMemories_Args : Versioned {
  PJRT_Device *device;
  PJRT_Memory *const *memories;
  size_t num_memories;
};

struct PJRT_Device_DefaultMemory_Args : Versioned {
  PJRT_Device *device;
  PJRT_Memory *memory;
};

struct PJRT_Memory_Id_Args : Versioned {
  PJRT_Memory *memory;
  int id;
};

struct PJRT_Memory_Kind_Args : Versioned {
  PJRT_Memory *memory;
  const char *kind;
  size_t kind_size;
};

struct PJRT_Memory_Kind_Id_Args : Versioned {
  PJRT_Memory *memory;
  int kind_id;
};

struct PJRT_Memory_DebugString_Args : Versioned {
  PJRT_Memory *memory;
  const char *debug_string;
  size_t debug_string_size;
};

struct PJRT_Memory_ToString_Args : Versioned {
  PJRT_Memory *memory;
  const char *to_string;
  size_t to_string_size;
};

struct PJRT_Memory_AddressableByDevices_Args : Versioned {
  PJRT_Memory *memory;
  PJRT_Device *const *devices;
  size_t num_devices;
};
