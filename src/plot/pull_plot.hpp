#pragma once

#include <span>
#include <string>
#include <vector>

namespace bellfit::plot {

/// Each parameter's pulls against a unit normal. Its memory does not grow with the number of toys.
class PullPlot {
 public:
  explicit PullPlot(const std::vector<std::string>& parameter_names);

  /// Takes more pulls of one parameter, and skips those that are not finite. One call at a time.
  void add(int parameter, std::span<const double> pulls);
  /// Leaves out the parameters that have no pull, such as fixed ones.
  std::string svg(const std::string& title = "") const;

  struct Pulls {
    std::string name;
    std::vector<double> bins;
    double count = 0;
    double sum = 0;
    double sum_of_squares = 0;
  };

 private:
  std::vector<Pulls> parameters_;
};

}  // namespace bellfit::plot
