set(includes -I${PROJECT_SOURCE_DIR}/include -I${GDASHMEM_GENERATED_DIR})
set(flags -Wall -Wextra -Werror -fsyntax-only ${includes})
set(compile_c ${CMAKE_C_COMPILER} -std=c11 ${flags})
set(compile_cpp ${CMAKE_CXX_COMPILER} -std=c++17 ${flags})
if(hip IN_LIST GDASHMEM_DEVICES)
  set(compile_hip ${GDASHMEM_COMPILE_hip} -fsyntax-only)
endif()
if(cuda IN_LIST GDASHMEM_DEVICES)
  set(compile_cuda ${GDASHMEM_COMPILE_cuda} -c)
endif()

foreach(language c cpp hip cuda)
  if(compile_${language})
    add_test(NAME manual.${language} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/blocks.sh
      ${PROJECT_BINARY_DIR} ${language} ${compile_${language}})
  endif()
endforeach()

add_test(NAME manual.docs COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/docs.sh ${PROJECT_BINARY_DIR})
