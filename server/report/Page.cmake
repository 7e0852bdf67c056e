# Builds the report's page into the daemon. Its graph layout library, dagre, comes from its npm package. The build
# goes on without it, and reports then say so.
set(dagre_version 3.1.5)
set(dagre_sha256 dc352ee4e09d57d057d1770426dde7a3e5a736cbf6b82dda228e8abf5929df89)
set(SMELT_DAGRE_PACKAGE "" CACHE FILEPATH "A copy of what 'npm pack @dagrejs/dagre@${dagre_version}' gives")
option(SMELT_FETCH_DAGRE "Fetch the report's graph layout library with npm" ON)

set(dagre_folder ${CMAKE_CURRENT_BINARY_DIR}/dagre)
set(dagre_package ${dagre_folder}/dagrejs-dagre-${dagre_version}.tgz)
file(MAKE_DIRECTORY ${dagre_folder})
if(SMELT_DAGRE_PACKAGE)
  set(dagre_package ${SMELT_DAGRE_PACKAGE})
  if(NOT EXISTS ${dagre_package})
    message(FATAL_ERROR "SMELT_DAGRE_PACKAGE: there is no file ${dagre_package}")
  endif()
elseif(SMELT_FETCH_DAGRE AND NOT EXISTS ${dagre_package})
  find_program(SMELT_NPM npm)
  if(SMELT_NPM)
    execute_process(COMMAND ${SMELT_NPM} pack @dagrejs/dagre@${dagre_version} --ignore-scripts --prefer-offline
                            --fetch-retries=0 --fetch-timeout=20000
                    WORKING_DIRECTORY ${dagre_folder} TIMEOUT 60 RESULT_VARIABLE npm_status OUTPUT_QUIET ERROR_QUIET)
    if(NOT npm_status EQUAL 0)
      file(REMOVE ${dagre_package})
    endif()
  endif()
endif()

set(dagre_files "")
if(EXISTS ${dagre_package})
  file(SHA256 ${dagre_package} digest)
  if(NOT digest STREQUAL dagre_sha256)
    message(FATAL_ERROR "${dagre_package} is not dagre ${dagre_version}: its SHA-256 is ${digest}, not "
                        "${dagre_sha256}. Remove it, and configure again.")
  endif()
  file(ARCHIVE_EXTRACT INPUT ${dagre_package} DESTINATION ${dagre_folder}
       PATTERNS package/LICENSE package/dist/dagre.min.js)
  set(dagre_files ${dagre_folder}/package)
else()
  message(NOTICE "dagre was not fetched, so reports will draw graphs in one column. See docs/report.md.")
endif()

file(GLOB page_files CONFIGURE_DEPENDS report/page/*)
add_custom_command(
  OUTPUT report_page.c
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_LIST_DIR}/page -DDAGRE=${dagre_files} -DOUTPUT=report_page.c
          -P ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake
  DEPENDS ${page_files} ${CMAKE_CURRENT_LIST_DIR}/Embed.cmake ${CMAKE_CURRENT_LIST_FILE}
  VERBATIM)
target_sources(smelt_server PRIVATE report_page.c)
target_link_libraries(smelt_server PRIVATE smelt::zlib smelt::nettle)
