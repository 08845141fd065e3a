# The device ABI number is a digest of all the code that programs and plug-ins compile into
# themselves and share with the library: structures, and the inline code whose protocols run on
# them. Comments and white space do not count.

function(gdashmem_derive_abi result providers)
  set(root ${PROJECT_SOURCE_DIR})
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS ${root}/include/gdashmem/*.h)
  # Typed names, and calls that only the host makes.
  list(FILTER headers EXCLUDE REGEX "/gdashmem/(openshmem/[^/]*|info\\.h|bindings\\.h)$")
  get_property(provider_headers GLOBAL PROPERTY GDASHMEM_PROVIDER_HEADERS)
  list(APPEND headers ${provider_headers} ${root}/core/api/streams/streams.h
    ${root}/core/bootstrap/launchers/launchers.h ${root}/core/devices/loading.h
    ${root}/providers/ro/netmod.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})

  set(digest "${providers}")
  foreach(header IN LISTS headers)
    file(READ ${header} code)
    string(REGEX REPLACE "/\\*[^*]*\\*+([^/*][^*]*\\*+)*/" "" code "${code}")
    string(REGEX REPLACE "[ \t\r\n\\]+" "" code "${code}")
    string(SHA1 digest "${digest}${code}")
  endforeach()
  string(SUBSTRING ${digest} 0 8 digest)
  set(${result} ${digest} PARENT_SCOPE)
endfunction()
