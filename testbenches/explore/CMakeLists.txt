inflight_library(explore
  SOURCES axis.cpp command_words.cpp curves.cpp draws.cpp exact_json.cpp experiment.cpp
          fingerprint.cpp ladder.cpp local_launcher.cpp metric.cpp run_store.cpp search.cpp
          sensitivity.cpp sizer.cpp sizing.cpp slurm_launcher.cpp trace_window.cpp
  PUBLIC inflight::system Boost::json)
