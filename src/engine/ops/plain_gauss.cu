// The main job. With each group's moments reduced ahead of time (summarise.cu), a functor that holds only raw
// pointers and plain values scores each parameter set under thrust::for_each over a zip iterator.

#include <thrust/iterator/zip_iterator.h>
#include <thrust/tuple.h>

#include "engine/ops/sets.hpp"
#include "model/shapes/gauss_moments.hpp"

namespace bellfit::engine::BELLFIT_SYSTEM {
namespace {

/// Many columns make long code, which the kernels share instead of each having a copy.
template <int D>
BELLFIT_OUTLINED double outlined_log_likelihood(const double* set, bool extended, model::Summary events) {
  return model::gauss_log_likelihood<D>(set, extended, events);
}

template <int D, bool IsGrid>
struct ScoreGauss {
  static constexpr int kParameters = D + math::triangle(D) + 1;
  Pairing pairing;
  Cells cells[kParameters];
  double* summaries;
  bool extended;

  ScoreGauss(const Context& context, const ResidentSets& sets)
      : pairing(sets.pairing),
        cells{},
        summaries(context.groups().summaries),
        extended(context.layout().extended) {
    const model::Layout& layout = context.layout();
    for (int p = 0; p < kParameters; ++p) {
      Source fixed;
      fixed.constant = layout.parameters[p].fixed_value;
      cells[p] = layout.origins[p].source != model::kNone ? sets.cells[layout.origins[p].source]
                                                          : Cells{nullptr, 1, Axis(fixed)};
    }
  }

  BELLFIT_INLINE double score(const Pair& pair) const {
    double set[kParameters];
    BELLFIT_UNROLL
    for (int p = 0; p < kParameters; ++p) set[p] = cells[p].template at<IsGrid>(pair);
    const model::Summary events(summaries, pair.group, D);
    if constexpr (D > 3) {
      return outlined_log_likelihood<D>(set, extended, events);
    } else {
      return model::gauss_log_likelihood<D>(set, extended, events);
    }
  }

  template <class ProblemAndScore>
  BELLFIT_DEVICE void operator()(ProblemAndScore zipped) const {
    const std::int64_t problem = thrust::get<0>(zipped);
    thrust::get<1>(zipped) = score(IsGrid ? pairing.in_grid(problem) : pairing.in_table(problem));
  }
};

template <int D, bool IsGrid>
void score_all(Context& context, const ResidentSets& sets, double* scores) {
  const auto first =
      thrust::make_zip_iterator(thrust::make_tuple(thrust::counting_iterator<std::int64_t>(0), scores));
  const auto launch = context.stream.launch(sets.problems, 10 * D * D);
  thrust::for_each(launch.policy(), first, first + sets.problems, ScoreGauss<D, IsGrid>(context, sets));
}

/// For `--top`, the scores are never written down.
template <int D>
struct OfferGauss {
  ScoreGauss<D, true> scorer;
  Shortlist shortlist;

  BELLFIT_DEVICE void operator()(std::int64_t problem) const {
    const Pairing& pairing = scorer.pairing;
    const Pair pair{0, pairing.sets.first + problem * pairing.point_step, pairing.groups.first};
    shortlist.offer({scorer.score(pair), pair.point});
  }
};

// Before CUDA 12.1 a kernel takes 4,096 bytes of arguments, and Thrust adds an iterator and a count.
static_assert(sizeof(OfferGauss<kMaxColumns>) + 2 * sizeof(std::int64_t) <= 4096);

}  // namespace

void score_plain_gauss(Context& context, const ResidentSets& sets, double* scores) {
  with_columns(context.layout().columns, [&](auto columns) {
    constexpr int kColumns = decltype(columns)::value;
    (sets.pairing.is_grid ? score_all<kColumns, true> : score_all<kColumns, false>)(context, sets, scores);
  });
}

void shortlist_plain_gauss(Context& context, const ResidentSets& grid, const Shortlist& shortlist) {
  with_columns(context.layout().columns, [&](auto columns) {
    constexpr int kColumns = decltype(columns)::value;
    context.stream.for_each(grid.problems, 10 * kColumns * kColumns,
                            OfferGauss<kColumns>{{context, grid}, shortlist});
  });
}

}  // namespace bellfit::engine::BELLFIT_SYSTEM
