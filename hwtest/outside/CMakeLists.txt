# The hwtest programs on each provider from GDASHMEM_EXTRA_PROVIDERS. Its folder may hold a
# hwtest.sh, which is read like the files in hwtest/configurations/.
get_property(providers GLOBAL PROPERTY GDASHMEM_OUTSIDE_PROVIDERS)
if(providers)
  gdashmem_add_program(optional_regions cpu ../regions/optional.c)
endif()
foreach(provider IN LISTS providers)
  if(NOT TARGET provider-${provider})
    continue()
  endif()
  get_property(folder GLOBAL PROPERTY GDASHMEM_FOLDER_${provider})
  set(configuration ${CMAKE_CURRENT_BINARY_DIR}/${provider}.sh)
  file(CONFIGURE OUTPUT ${configuration} CONTENT "export ROCSHMEM_PROVIDER=${provider}
[[ ! -e '${folder}/hwtest.sh' ]] || source '${folder}/hwtest.sh'\n")

  add_custom_target(hwtest-${provider})
  add_dependencies(hwtest-${provider} gdashmem-run provider-${provider} streams-cpu)
  add_dependencies(hwtest-${provider} optional_regions-cpu)
  add_test(NAME regions.${provider}.2 COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh
    ${PROJECT_BINARY_DIR} outside/optional_regions-cpu ${configuration} 2)
  foreach(program IN LISTS programs)
    add_dependencies(hwtest-${provider} ${program}-cpu)
    foreach(pes 1 2 3 8)
      add_test(NAME ${program}.${provider}.${pes} COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh
        ${PROJECT_BINARY_DIR} ${program}-cpu ${configuration} ${pes})
    endforeach()
  endforeach()
endforeach()
