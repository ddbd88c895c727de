foreach(folder system run/numbers run analysis/verdict analysis/explore cosim/contracts cosim golden
               cosim/bench output cli)
  add_subdirectory(${folder})
endforeach()
