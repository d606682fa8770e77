#pragma once

#include "bellfit/cluster.hpp"

namespace bellfit::cli {

/// Opens /dev/null on each standard stream that is closed. Otherwise the next file to be opened would get its
/// number, and notes would land in a result. Must come before anything opens a file.
void occupy_standard_descriptors();

/// All that `main` does. With a cluster, this is its rank 0.
int run_program(int argc, char** argv, Cluster* cluster = nullptr);

}  // namespace bellfit::cli
