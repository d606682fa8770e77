#pragma once

#include "bellfit/cluster.hpp"

namespace bellfit::cli {

/// All that `main` does. With a cluster, this is its rank 0.
int run_program(int argc, char** argv, Cluster* cluster = nullptr);

}  // namespace bellfit::cli
