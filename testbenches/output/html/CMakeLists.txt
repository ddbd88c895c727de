find_file(INFLIGHT_CHART_JS chart.min.js
  PATHS /usr/share/javascript/chart.js /usr/local/share/javascript/chart.js
  NO_DEFAULT_PATH DOC "Chart.js 3, which the HTML report embeds")
set(remedy "Install Debian's libjs-chart.js, or name its chart.min.js with -DINFLIGHT_CHART_JS=FILE.")
if(NOT EXISTS "${INFLIGHT_CHART_JS}")
  message(FATAL_ERROR "Chart.js was not found, and the HTML report needs it. ${remedy}")
endif()
file(READ ${INFLIGHT_CHART_JS} banner LIMIT 200)
if(NOT banner MATCHES "Chart\\.js v3\\.")
  message(FATAL_ERROR "${INFLIGHT_CHART_JS} is not Chart.js 3. ${remedy}")
endif()

file(GLOB page_files CONFIGURE_DEPENDS page/*)
set(embed ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake)
set(page_text ${CMAKE_CURRENT_BINARY_DIR}/page_text.cpp)
add_custom_command(OUTPUT ${page_text}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${CMAKE_CURRENT_SOURCE_DIR}/page
          -DLIBRARY=${INFLIGHT_CHART_JS} -DOUTPUT=${page_text} -P ${embed}
  DEPENDS ${page_files} ${INFLIGHT_CHART_JS} ${embed}
  COMMENT "Embedding the report's page" VERBATIM)
set_source_files_properties(${page_text} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)

inflight_library(html
  SOURCES call_lanes.cpp comparison.cpp fabric_map.cpp matched_points.cpp page.cpp page_data.cpp
          result_folder.cpp ${page_text}
  PRIVATE inflight::study)
