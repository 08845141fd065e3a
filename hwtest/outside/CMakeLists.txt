# The hwtest programs on each provider from GDASHMEM_EXTRA_PROVIDERS. Its folder may hold a
# hwtest.sh, which is read like the files in hwtest/configurations/.
get_property(providers GLOBAL PROPERTY GDASHMEM_OUTSIDE_PROVIDERS)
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
  foreach(program IN LISTS programs)
    add_dependencies(hwtest-${provider} ${program}-cpu)
    foreach(pes 1 2 3 8)
      add_test(NAME ${program}.${provider}.${pes} COMMAND ${PROJECT_SOURCE_DIR}/hwtest/run.sh
        ${PROJECT_BINARY_DIR} ${program}-cpu ${configuration} ${pes})
    endforeach()
  endforeach()
endforeach()
