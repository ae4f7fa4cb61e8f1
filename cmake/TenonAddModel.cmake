# tenon_add_model(<name> MODELS [NAME=]<model>... [BIND <weights>...] [STATIC] [SIDE_FILE]
#                 [CPU <cpu>] [TARGET <triple>] [OPTIONS <option>...] [DEPENDS <file>...])
#
# Runs `tenon compile` when the project is built. Linking the target <name> gives the library and
# the header <name>.h. Tenon's docs/guide/deploy.md describes the arguments.
function(tenon_add_model name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SIDE_FILE" "CPU;TARGET"
                        "MODELS;BIND;OPTIONS;DEPENDS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "tenon_add_model(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "tenon_add_model(${name}): no value after ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_MODELS)
    message(FATAL_ERROR "tenon_add_model(${name}): expected MODELS and at least one file")
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name}.tenon)
  if(arg_STATIC)
    set(library ${folder}/${name}.a)
  else()
    set(library ${folder}/${name}.so)
  endif()
  set(outputs ${library} ${folder}/${name}.h)
  set(inputs "")
  set(arguments "")
  if(NOT arg_STATIC)
    # The run path that CMake gives the program then finds it, wherever it is installed.
    list(APPEND arguments --soname ${name}.so)
  endif()
  foreach(model IN LISTS arg_MODELS)
    string(REGEX MATCH "^[A-Za-z_][A-Za-z0-9_]*=" entry "${model}")
    string(LENGTH "${entry}" length)
    string(SUBSTRING "${model}" ${length} -1 file)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND inputs ${file})
    list(APPEND arguments ${entry}${file})
  endforeach()
  foreach(file IN LISTS arg_BIND)
    cmake_path(ABSOLUTE_PATH file)
    list(APPEND inputs ${file})
    list(APPEND arguments --bind ${file})
  endforeach()
  set(links "")
  string(REGEX MATCHALL "--(rules|plugin|kernel)[;=][^;]+" options "${arg_OPTIONS}")
  string(REGEX REPLACE "--(rules|plugin|kernel);" "--\\1=" options "${options}")
  foreach(option IN LISTS options)
    string(REGEX MATCH "^--kernel=[^=]*=(.*):[^:]*$|^--[a-z]+=(.*)$" option "${option}")
    set(file "${CMAKE_MATCH_1}${CMAKE_MATCH_2}")
    if(option MATCHES "^--kernel" AND NOT file MATCHES "/|^\\$<"
       AND NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
      continue() # The system finds it.
    elseif(NOT file MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH file)
    endif()
    if(option MATCHES "^--kernel")
      # A library looks for its kernels beside itself.
      list(APPEND links COMMAND ${CMAKE_COMMAND} -E create_symlink ${file}
                                ${folder}/$<PATH:GET_FILENAME,${file}>)
    else()
      list(APPEND inputs ${file})
    endif()
  endforeach()
  if(arg_SIDE_FILE)
    list(APPEND outputs ${folder}/${name}.weights)
    list(APPEND arguments --side-file)
  endif()
  if(DEFINED arg_CPU)
    list(APPEND arguments --cpu ${arg_CPU})
  endif()
  if(DEFINED arg_TARGET)
    list(APPEND arguments --target ${arg_TARGET})
  endif()

  # The program is a thin layer, which can stay the same when the compiler changes.
  get_target_property(compiler Tenon::Tenon IMPORTED_LOCATION)
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${outputs}
    ${links}
    COMMAND Tenon::Command compile ${arguments} ${arg_OPTIONS} -o ${library}
    DEPENDS ${inputs} ${arg_DEPENDS} Tenon::Command ${compiler}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling the model ${name}"
    VERBATIM)

  add_library(${name} INTERFACE ${outputs})
  target_include_directories(${name} INTERFACE ${folder})
  set_target_properties(${name} PROPERTIES TENON_FILES "${outputs}")
  if(links OR NOT arg_STATIC)
    # CMake adds this to the program's run path, by which a static library too finds its kernels.
    target_link_directories(${name} INTERFACE ${folder})
  endif()
  if(arg_STATIC)
    target_link_libraries(${name} INTERFACE ${library} m)
  else()
    target_link_libraries(${name} INTERFACE -l:${name}.so)
    set_target_properties(${name} PROPERTIES INTERFACE_LINK_DEPENDS ${library})
  endif()
endfunction()
