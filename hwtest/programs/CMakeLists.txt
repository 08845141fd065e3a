# Programs built the way users build theirs. run.sh takes a device, so it also runs on a GPU.
foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(ported ${device} ported.cpp)
  foreach(library linked loaded)
    add_library(${library}-${device} SHARED)
    gdashmem_add_kernels(${library}-${device} ${device} library.c FLAGS -DENTRY=${library}_entry)
    target_link_libraries(${library}-${device} PRIVATE gdashmem)
    set_target_properties(${library}-${device} PROPERTIES
      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  endforeach()
  add_executable(libraries-${device} libraries.c)
  target_link_libraries(libraries-${device} PRIVATE gdashmem linked-${device} ${CMAKE_DL_LIBS})
endforeach()
gdashmem_add_program(misuse cpu misuse.c)

if(cuda IN_LIST GDASHMEM_DEVICES)
  # A module that fits, and one with too few providers.
  set(flags_of_module-only-mlx5 -DGDA_ONLY_PROVIDER=mlx5)
  foreach(name module module-only-mlx5)
    set(module ${CMAKE_CURRENT_BINARY_DIR}/${name}-cuda.fatbin)
    add_custom_command(OUTPUT ${module} DEPENDS module.cpp DEPFILE ${module}.d
      COMMAND ${GDASHMEM_COMPILE_cuda} -DGDA_MODULE ${flags_of_${name}} -fatbin -MD -MF ${module}.d
        ${CMAKE_CURRENT_SOURCE_DIR}/module.cpp -o ${module} VERBATIM)
    list(APPEND modules ${module})
  endforeach()
  add_executable(module-loader module_loader.c ${modules})
  target_link_libraries(module-loader PRIVATE gdashmem ${CMAKE_DL_LIBS})
endif()

add_test(NAME programs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR})
