# ro's libfabric netmod, on TCP made to behave like other fabrics.
if(TARGET netmod-libfabric)
  add_library(fabric-stand-in MODULE stand_in.c)
  target_link_libraries(fabric-stand-in PRIVATE PkgConfig::libfabric ${CMAKE_DL_LIBS})
  set_target_properties(fabric-stand-in PROPERTIES PREFIX ""
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_test(NAME libfabric.events COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/events.sh ${PROJECT_BINARY_DIR})
endif()
