# Builds the wheel: the extension with the library inside it, the command and the isolated compiler.
cmake_minimum_required(VERSION 3.26)
project(constjit LANGUAGES C)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
find_package(Threads REQUIRED)
# The build's requirements put NVIDIA's wheels on the prefix path.
find_path(CUDA_INCLUDE nvrtc.h PATH_SUFFIXES nvidia/cu13/include PATHS ENV CUDA_HOME /usr/local/cuda/include)
find_path(XXHASH_INCLUDE xxhash.h)
find_path(ELF_INCLUDE gelf.h)
find_library(ELF_LIBRARY elf)
if(NOT CUDA_INCLUDE)
  message(FATAL_ERROR "no nvrtc.h; build with pip's isolation, or set CUDA_HOME")
elseif(NOT XXHASH_INCLUDE OR NOT ELF_INCLUDE OR NOT ELF_LIBRARY)
  message(FATAL_ERROR "constjit needs xxHash's and libelf's headers; install libxxhash-dev and libelf-dev")
endif()

# The lists of C files are Automake's.
function(listed_in file name result)
  file(READ "${root}/${file}" text)
  string(REPLACE "\\\n" " " text "${text}")
  string(REGEX MATCH "\n${name} =[^\n]*" line "${text}")
  string(REGEX MATCHALL "[^ \t]+\\.c" files "${line}")
  list(TRANSFORM files PREPEND "${root}/")
  set(${result} ${files} PARENT_SCOPE)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${root}/${file}")
endfunction()
listed_in(Makefile.am libcore_la_SOURCES library_sources)
listed_in(Makefile.am constjit_SOURCES command_sources)
listed_in(Makefile.am constjit_compiler_SOURCES compiler_sources)
listed_in(python/python.am PYTHON_NATIVE extension_sources)

file(GLOB device_headers "${root}/kernels_src/*.cuh")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/kernels_src")
foreach(header IN LISTS device_headers)
  cmake_path(GET header STEM stem)
  add_custom_command(OUTPUT kernels_src/${stem}.inc DEPENDS "${header}" VERBATIM
    COMMAND sh "${root}/build-aux/embed" "${header}" > kernels_src/${stem}.inc)
  list(APPEND library_sources kernels_src/${stem}.inc)
endforeach()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-fno-plt)

add_library(library STATIC ${library_sources})
target_include_directories(library PUBLIC "${root}/include" "${root}/src" "${PROJECT_BINARY_DIR}")
target_include_directories(library SYSTEM PUBLIC "${CUDA_INCLUDE}" "${XXHASH_INCLUDE}" "${ELF_INCLUDE}")
target_compile_definitions(library PUBLIC _GNU_SOURCE= PACKAGE_VERSION="${SKBUILD_PROJECT_VERSION}"
  CJ_CUDA_LIBDIR="" CJ_LIBDIR="")
target_link_libraries(library PUBLIC Threads::Threads "${ELF_LIBRARY}" ${CMAKE_DL_LIBS} rt m)

Python_add_library(_core MODULE USE_SABI 3.11 WITH_SOABI ${extension_sources})
# It is never unloaded, as workers and graphs may still call into it.
target_link_options(_core PRIVATE LINKER:-z,nodelete
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/native/exports.map")
add_executable(constjit ${command_sources})
add_executable(constjit-compiler ${compiler_sources})
foreach(target _core constjit constjit-compiler)
  target_link_libraries(${target} PRIVATE library)
endforeach()

install(TARGETS _core constjit DESTINATION constjit)
# The library looks for it in this folder beside itself.
install(TARGETS constjit-compiler DESTINATION constjit/constjit-${SKBUILD_PROJECT_VERSION})
