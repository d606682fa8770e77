target_sources(bellfit_tests PRIVATE checks.cpp integrals.cpp reference.cpp scratch.cpp)
