#include "cli/program.hpp"

int main(int argc, char** argv) { return bellfit::cli::run_program(argc, argv); }
