# The same operations are compiled once for each system, each time in its own namespace. Reading Thrust takes nvcc
# longer than most of them do, so they are compiled in a few bundles.
function(bellfit_bundle name)
  list(TRANSFORM ARGN REPLACE "(.+)" "#include \"engine/ops/\\1.cu\"  // NOLINT(bugprone-suspicious-include)\n"
       OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT ${name}.cu CONTENT "${text}")
  set(operations ${operations} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cu PARENT_SCOPE)
endfunction()

bellfit_bundle(careful_pass tiles)
bellfit_bundle(fast_pass values)
bellfit_bundle(formula_route formula_sets formula_tiles generated_pass)
bellfit_bundle(moments_route plain_gauss summarise)
bellfit_bundle(fitter fit fit_checks fit_intervals fit_significance fit_starts minimise refit)
bellfit_bundle(joint_fitter fit_jointly joint_minimise joint_parabolas joint_roster)
bellfit_bundle(searcher fit_search)
bellfit_bundle(known_fitter known_steps)
bellfit_bundle(primitive backend best_points evaluate events images items resample simulate tile_plans)

target_sources(bellfit PRIVATE backend.cpp)
add_subdirectory(cpu)
if(BELLFIT_CUDA)
  add_subdirectory(cuda)
  target_compile_definitions(bellfit PRIVATE BELLFIT_HAS_CUDA)
endif()
