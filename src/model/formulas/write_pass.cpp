#include "model/formulas/write_pass.hpp"

#include "model/bins.hpp"
#include "model/summed_pairs.hpp"

namespace bellfit::model {

/// A pass's results, which grow as pairs of them are asked for.
struct SumRule::PairList {
  Symbols results;
  std::vector<SummedPair>& pairs;

  void add(Symbol first, Symbol second, SummedPair pair) {
    pair.first_result = place_of(first);
    pair.second_result = place_of(second);
    pairs.push_back(pair);
  }
  int place_of(Symbol result) {
    const auto place = std::ranges::find(results, result.node(), &Symbol::node) - results.begin();
    if (place == std::ssize(results)) results.push_back(result);
    return static_cast<int>(place);
  }
};

namespace {

/// A component's derivative by one parameter, over the whole density.
struct Score {
  int parameter;
  std::size_t component;
  Symbol slope;  ///< see `factor_of_slope`
  Symbol term;
  Symbol weighted;
};

}  // namespace

SumRule::SumRule(const Layout& layout, std::span<const ComponentDensity> components)
    : layout_(layout),
      components_(components),
      weight_(components.front().amplitude.graph(),
              components.front().amplitude.graph().input(input::kWeight)),
      top_(components.front().density.exponent),
      sum_(weight_.constant(0)) {
  constexpr double kHighest = 300;  // Only a component of amplitude 0 can lie so far above the top.
  const auto height = [](const ComponentDensity& own) {
    return choose(equal(own.amplitude, 0), -math::kInfinity, own.density.exponent + log(abs(own.amplitude)));
  };
  if (components.size() > 1) top_ = height(components.front());
  for (const ComponentDensity& own : components.subspan(1)) top_ = max(top_, height(own));
  for (const ComponentDensity& own : components) {
    const Symbol exponent =
        choose(own.is_absent, -math::kInfinity, min(own.density.exponent - top_, kHighest));
    relative_.push_back(components.size() > 1 ? exp(exponent) : weight_.constant(1));
    sum_ = sum_ + own.amplitude * scaled(relative_.back(), own.density.factor);
  }
}

/// It is 0 for an event of weight 0, whatever its density.
Symbol SumRule::over_density(std::size_t k, Symbol factor, Symbol weight) const {
  return scaled(scaled(choose(weight, 1 / sum_, 0), relative_[k]), factor);
}

Symbol SumRule::bin_variance() const {
  return {weight_.graph(), weight_.graph().input(input::kCovariate + bins::variance(layout_.columns))};
}

/// The model's content of the masked bins is linear in the components, so it has no products of scores.
void SumRule::add_masked(Order order, PairList& list) const {
  const Symbol is_masked = bin_variance() < 0;
  const Symbol level = scaled(is_masked, exp(top_));
  list.add(scaled(level, sum_), is_masked, {.kind = PairKind::kMasked});
  if (order == Order::kValue || order == Order::kScoreProducts) return;
  for (std::size_t k = 0; k < components_.size(); ++k) {
    const ComponentDensity& own = components_[k];
    const auto add = [&](PairKind kind, int first, int second, Symbol factor) {
      list.add(scaled(scaled(level, relative_[k]), factor), is_masked,
               {.kind = kind, .first = first, .second = second});
    };
    const int amplitude = layout_.components[k].amplitude();
    add(PairKind::kMaskedGradient, amplitude, amplitude, own.density.factor);
    for (const int p : own.variables) {
      const Symbol slope = factor_of_slope(own.density, p);
      add(PairKind::kMaskedGradient, p, p, slope);
      for (const int other : own.variables) {
        if (order == Order::kHessian && other <= p)
          add(PairKind::kMaskedCurvature, p, other, factor_of_slope({own.density.exponent, slope}, other));
      }
    }
  }
}

Symbols SumRule::terms(Order order, std::vector<SummedPair>& pairs) const {
  PairList list{{scaled(weight_, top_ + log(sum_)), top_, sum_}, pairs};
  // A bin's variance is the sum of its events' squared weights.
  const bool by_variance = order == Order::kScoreProducts && layout_.is_binned();
  const Symbol weight = by_variance ? max(bin_variance(), 0) : weight_;
  std::vector<Score> scores;
  const auto add_score = [&](int p, std::size_t k, Symbol slope) {
    const Symbol term = over_density(k, slope, weight);
    scores.push_back({p, k, slope, term, layout_.weighting == Weighting::kNone ? term : weight * term});
  };
  for (std::size_t k = 0; k < components_.size() && order != Order::kValue; ++k) {
    const ComponentDensity& own = components_[k];
    for (const int p : own.variables) add_score(p, k, factor_of_slope(own.density, p));
    add_score(layout_.components[k].amplitude(), k, own.density.factor);
  }
  each_summed_pair(layout_, order, [&](PairKind kind, int first, int second, bool is_curved) {
    const Score& a = *std::ranges::find(scores, first, &Score::parameter);
    const Score& b = *std::ranges::find(scores, second, &Score::parameter);
    const SummedPair pair{.kind = kind, .first = first, .second = second, .has_curvature = is_curved};
    if (kind == PairKind::kGradient) return list.add(a.term, weight_, pair);
    if (kind == PairKind::kScoreProduct)
      return list.add(a.weighted, order == Order::kHessian || by_variance ? b.term : b.weighted, pair);
    const Symbol curvature = factor_of_slope({components_[a.component].density.exponent, a.slope}, second);
    list.add(over_density(a.component, curvature, weight_), weight_, pair);
  });
  if (layout_.has_masks()) add_masked(order, list);
  return list.results;
}

Symbols SumRule::memberships() const {
  Symbols results{weight_.constant(0)};
  const Symbol is_model = (top_ + log(sum_)).then(expression::Operation::kFinite) * 0;
  for (std::size_t k = 0; k < components_.size(); ++k)
    results.push_back(components_[k].amplitude * scaled(relative_[k], components_[k].density.factor) / sum_ +
                      is_model);
  return results;
}

Symbol SumRule::lead() const {
  Symbol size = weight_.constant(0);
  for (std::size_t k = 0; k < components_.size(); ++k)
    size = size + abs(components_[k].amplitude) * relative_[k];
  return sum_ / size;
}

}  // namespace bellfit::model
