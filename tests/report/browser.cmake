# Has the shell command WRITE make page.html in FOLDER, appends browser.js, and opens it in headless BROWSER.
if(NOT BROWSER)
  message("Skipped: Chromium is not installed.")
  return()
endif()

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY ${FOLDER})
execute_process(COMMAND sh -c ${WRITE} WORKING_DIRECTORY ${FOLDER} COMMAND_ERROR_IS_FATAL ANY)
file(READ ${CMAKE_CURRENT_LIST_DIR}/browser.js script)
file(APPEND ${FOLDER}/page.html "<script>${script}</script>")

execute_process(COMMAND id -u OUTPUT_VARIABLE user OUTPUT_STRIP_TRAILING_WHITESPACE)
if(user STREQUAL "0")
  set(as_root --no-sandbox) # Chromium does not start as root without it.
endif()
execute_process(
  COMMAND ${BROWSER} --headless ${as_root} --disable-gpu --disable-quic --no-first-run
          --disable-background-networking --disable-component-update --disable-sync --enable-logging=stderr
          --window-size=640,900 --virtual-time-budget=20000 --user-data-dir=${FOLDER}/profile --dump-dom ${FOLDER}/page.html
  OUTPUT_VARIABLE page ERROR_VARIABLE log)
string(REGEX MATCH "<title>[^<]*" verdict "${page}")
if(NOT verdict STREQUAL "<title>passed")
  if(verdict) # The browser ran, so only the script's errors matter.
    string(REGEX MATCHALL "CONSOLE[^\n]*" log "${log}")
  endif()
  message(FATAL_ERROR "${verdict}\n${log}")
endif()
