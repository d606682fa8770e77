target_sources(bellfit PRIVATE
  analysis.cpp
  factor_formulas.cpp
  host_formulas.cpp
  lobatto.cpp
  program_writer.cpp
  tabulate.cpp
  write_densities.cpp
  write_integral.cpp
  write_pass.cpp
  write_sampler.cpp
  write_table.cpp
)
