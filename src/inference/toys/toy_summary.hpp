#pragma once

#include <span>
#include <vector>

#include "bellfit/results.hpp"
#include "inference/fit/fitter.hpp"

namespace bellfit::inference {

/// [parameter or derived quantity][fit]; NaN unless the fit is `ok` and the parameter has an error.
Matrix pulls_of(const Fits& fits, const Fitter& fitter, std::span<const double> truth);

/// How each parameter fared over all toys. It takes them one by one, so chunks have no part in its sums.
class ToySummary {
 public:
  ToySummary(const Fitter& fitter, std::span<const double> truth)
      : fitter_(fitter), truth_(truth), tallies_(truth.size()) {}

  static std::vector<std::string> names();
  void add(const Fits& fits, const Matrix& pulls);
  void write(const FitSummary& statuses, std::int64_t sets, Sink& sink) const;

 private:
  /// Welford's running mean and scatter.
  struct Moments {
    double count = 0;
    double centre = 0;
    double scatter = 0;

    void add(double value);
    double mean() const { return count > 0 ? centre : math::kNaN; }
    double deviation() const;
  };

  struct Tally {
    Moments values;
    Moments pulls;
    std::int64_t covered = 0;
  };

  bool covers(const Fits& fits, int parameter, std::int64_t row) const;

  const Fitter& fitter_;
  std::span<const double> truth_;
  std::vector<Tally> tallies_;
};

}  // namespace bellfit::inference
