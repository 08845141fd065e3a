add_library(gdashmem_headers INTERFACE)
target_include_directories(gdashmem_headers INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${GDASHMEM_GENERATED_DIR})

# Static, so that the launcher and the unit tests can link the parts they need.
file(GLOB sources CONFIGURE_DEPENDS */*.c devices/cpu/*.c)
add_library(gdashmem_objects OBJECT ${sources})
target_include_directories(gdashmem_objects PUBLIC .)
target_compile_options(gdashmem_objects PRIVATE -fno-semantic-interposition)
target_link_libraries(gdashmem_objects PUBLIC gdashmem_headers Threads::Threads ${CMAKE_DL_LIBS})
add_library(gdashmem_core STATIC)
target_link_libraries(gdashmem_core PUBLIC gdashmem_objects)

add_library(gdashmem SHARED)
target_link_libraries(gdashmem PRIVATE gdashmem_objects)
target_link_options(gdashmem PRIVATE LINKER:--no-undefined LINKER:-z,nodelete)
target_include_directories(gdashmem INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${GDASHMEM_GENERATED_DIR}>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(gdashmem PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR})

foreach(device IN LISTS GDASHMEM_DEVICES)
  if(NOT device STREQUAL cpu)
    string(TOUPPER ${device} upper)
    gdashmem_add_plugin(device-${device} devices/gpu/calls.c devices/gpu/gpu.c)
    gdashmem_add_kernels(device-${device} ${device} devices/gpu/kernels.c)
    target_compile_definitions(device-${device} PRIVATE GDA_PLUGIN_${upper})
    set_target_properties(device-${device} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  endif()
endforeach()

foreach(folder bootstrap/launchers devices api/openshmem api/streams)
  add_subdirectory(${folder})
endforeach()
