# Every .c here is a program that each toolchain builds, and that runs on the cpu device in every
# configuration. scripts/gpu-test.sh runs the same on a GPU.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
file(GLOB configurations CONFIGURE_DEPENDS configurations/*.sh)
list(TRANSFORM programs REPLACE "\\.c$" "")
list(TRANSFORM configurations REPLACE ".*/(.*)\\.sh$" "\\1")

foreach(program IN LISTS programs)
  foreach(toolchain IN LISTS GDASHMEM_TOOLCHAINS)
    gdashmem_add_program(${program} ${toolchain} ${program}.c)
  endforeach()
  foreach(configuration IN LISTS configurations)
    set(sizes 1 2 3 8)
    if(configuration MATCHES "^bnxt-64$|-cpu-rung$|^ro-(mpich|libfabric)$")
      set(sizes 2 3) # another configuration of the same provider has the rest
    endif()
    foreach(pes IN LISTS sizes)
      add_test(NAME ${program}.${configuration}.${pes} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh
        ${PROJECT_BINARY_DIR} ${program}-cpu ${configuration} ${pes})
    endforeach()
  endforeach()
endforeach()

foreach(device IN LISTS GDASHMEM_DEVICES)
  gdashmem_add_program(victim ${device} failures/victim.c)
  gdashmem_add_program(victim-only-mlx5 ${device} failures/victim.c FLAGS -DGDA_ONLY_PROVIDER=mlx5)
endforeach()

gdashmem_add_program(unique_id cpu scripts/unique_id.c)

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} failures/*.sh scripts/*.sh)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "(.*)/(.*)\\.sh" "\\1.\\2" name ${script})
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR})
endforeach()

gdashmem_add_folders()
