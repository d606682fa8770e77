#pragma once

#include <span>
#include <vector>

#include "bellfit/results.hpp"
#include "inference/fit/fitter.hpp"

namespace bellfit::inference {

/// [sample][parameter or derived quantity]. The rows of fits go through the samples in turn.
using Truths = std::vector<std::vector<double>>;

/// [parameter or derived quantity][row]; NaN unless the fit is `ok` and the parameter has an error.
Matrix pulls_of(const Fits& fits, const Fitter& fitter, const Truths& truths);

/// How each parameter fared over all toys. It takes them one by one, so chunks have no part in its sums.
class ToySummary {
 public:
  /// A joint fit's repeated quantities have one line, and any other has one for each sample.
  ToySummary(const Fitter& fitter, const Truths& truths);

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
    int parameter = 0;
    int sample = 0;
    Moments values{};
    Moments pulls{};
    std::int64_t covered = 0;
  };

  bool covers(const Fits& fits, const Tally& tally, std::int64_t row) const;

  const Fitter& fitter_;
  const Truths& truths_;
  std::vector<Tally> tallies_;
};

}  // namespace bellfit::inference
