# Tests that start jobs. docs/architecture.md says what each folder covers.
file(GLOB configurations CONFIGURE_DEPENDS configurations/*.sh)
list(TRANSFORM configurations REPLACE ".*/(.*)\\.sh$" "\\1")

# Every .c in suite/ is a program that each toolchain builds, and that runs on the cpu device in
# every configuration. scripts/gpu-test.sh runs the same on a GPU.
file(GLOB programs CONFIGURE_DEPENDS suite/*.c)
list(TRANSFORM programs REPLACE ".*/(.*)\\.c$" "\\1")

foreach(program IN LISTS programs)
  foreach(toolchain IN LISTS GDASHMEM_TOOLCHAINS)
    gdashmem_add_program(${program} ${toolchain} suite/${program}.c)
  endforeach()
  foreach(configuration IN LISTS configurations)
    set(sizes 1 2 3 8)
    if(configuration MATCHES "^(bnxt-64|mixed-bnxt)$|^(ionic|two)-|-cpu-rung$|^ro-(mpich|libfabric)$")
      set(sizes 2 3) # other configurations have the rest
    endif()
    foreach(pes IN LISTS sizes)
      add_test(NAME ${program}.${configuration}.${pes} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh
        ${PROJECT_BINARY_DIR} ${program}-cpu ${configuration} ${pes})
    endforeach()
  endforeach()
endforeach()

# Every script in these folders is a test.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  faults/*.sh model/*.sh nics/*.sh tools/*.sh)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "(.*)/(.*)\\.sh" "\\1.\\2" name ${script})
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR})
endforeach()

gdashmem_add_folders()
