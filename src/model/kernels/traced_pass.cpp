#include "model/kernels/traced_pass.hpp"

#include <algorithm>

#include "model/formulas/program_writer.hpp"
#include "model/kernels/traced.hpp"
#include "model/mixture.hpp"
#include "model/summed_pairs.hpp"

namespace bellfit::model {
namespace {

constexpr int kMostTracedColumns = 4;

/// One component at one event; chain_rule.hpp names the terms.
struct TracedComponent {
  Traced amplitude;
  Power<Traced> power;
  std::vector<Traced> scores;      ///< t
  std::vector<Traced> curvatures;  ///< see ShapeRows
  Traced relative = 0;             ///< |A| p, over the event's top
  Traced u = 0;
};

class PassTracer {
 public:
  explicit PassTracer(const Layout& layout) : layout_(layout) {
    for (int field = 0; field < layout.constant_count + layout.extra_count; ++field)
      constants_.push_back(input(input::kField + field));
  }

  template <int D, bool Errors>
  void trace_shapes(Order order) {
    Event<Traced, D, Errors> event;
    for (int c = 0; c < D; ++c) event.x[c] = input(input::kValue + c);
    for (int entry = 0; entry < event.kEntries; ++entry)
      event.covariance[entry] = input(input::kErrorCovariance + entry);
    const math::Fields<Traced> constants(constants_.data());
    for (const Component& component : std::span(layout_.components, layout_.component_count)) {
      visit_shape<D, Errors>(component, [&]<class S>(S) {
        TracedComponent own{input(component.amplitude()),
                            term_of<S, D, Errors>(component, constants, kLevel)(event),
                            std::vector<Traced>(component.size),
                            std::vector<Traced>(math::triangle(component.size) + S::spare_rows(layout_))};
        S::template differentiate<D, Errors>(
            OneEventTile{}, constants + (component.constants + kComponentFields),
            constants + component.extras, [&](int) { return event; },
            ShapeRows<Traced>{{own.scores.data(), 1}, {own.curvatures.data(), 1}, order == Order::kHessian});
        components_.push_back(std::move(own));
      });
    }
  }

  TracedPass write(Order order) {
    const Traced top = divide_by_top();
    Traced sum = 0;
    for (const TracedComponent& own : components_)
      sum += math::choose<Traced>(own.amplitude<0, -1, own.amplitude> 0) * own.relative;
    for (TracedComponent& own : components_) {
      const Traced size = Traced::apply(Traced::kAbs, own.amplitude);
      own.u = own.relative * math::choose<Traced>(size > 0, 1 / size, 1) * (1 / sum);
    }
    const Traced weight = layout_.weighting == Weighting::kNone ? 1 : input(input::kWeight);
    const Traced log_top = top * math::kLn2 + constants_[kScale] * math::kLn2;
    Symbols results{(weight * (log_top + math::fast_log(sum))).in(graph_), log_top.in(graph_),
                    sum.in(graph_)};
    std::vector<SummedPair> pairs;
    each_summed_pair(layout_, order, [&](PairKind kind, int a, int b, bool has_curvature) {
      const auto [first, second] = factors_of(kind, a, b);
      const bool is_weighted_twice = order == Order::kScoreProducts;
      const auto place = static_cast<int>(results.size());
      results.insert(results.end(), {(weight * first).in(graph_),
                                     (is_weighted_twice ? weight * second : second).in(graph_)});
      pairs.push_back({place, place + 1, kind, a, b, has_curvature});
    });
    return program_of(results, pairs);
  }

 private:
  Traced input(int number) { return Traced({graph_, graph_.input(number)}); }
  static Traced exp2(Traced power) { return Traced::apply(Traced::kExp, power * math::kLn2); }

  /// Returns the top: the largest exponent. Of two components, one is the top, and needs no exponential.
  Traced divide_by_top() {
    const Traced first = components_.front().power.exponent;
    if (components_.size() == 2) {
      const Traced second = components_.back().power.exponent;
      const Traced lesser = exp2(-Traced::apply(Traced::kAbs, first - second));
      components_.front().relative =
          components_.front().power.factor * math::choose<Traced>(first > second, 1, lesser);
      components_.back().relative =
          components_.back().power.factor * math::choose<Traced>(first > second, lesser, 1);
      return math::choose(first > second, first, second);
    }
    Traced top = first;
    for (const TracedComponent& own : std::span(components_).subspan(1))
      top = math::max(top, own.power.exponent);
    for (TracedComponent& own : components_)
      own.relative = own.power.factor * (components_.size() > 1 ? exp2(own.power.exponent - top) : 1);
    return top;
  }

  const TracedComponent& component_of(int p) const { return components_[layout_.parameters[p].component]; }
  int local_of(int p) const { return p - layout_.components[layout_.parameters[p].component].first; }
  Traced term(int p) const {
    const TracedComponent& own = component_of(p);
    return local_of(p) < std::ssize(own.scores) ? own.u * own.scores[local_of(p)] : own.u;
  }
  std::pair<Traced, Traced> factors_of(PairKind kind, int a, int b) const {
    const TracedComponent& own = component_of(a);
    if (kind == PairKind::kGradient) return {term(a), 1};
    if (kind == PairKind::kScoreProduct) return {term(a), term(b)};
    if (kind == PairKind::kOwnProduct) return {term(a), own.scores[local_of(b)] - own.amplitude * term(b)};
    return {own.u, own.curvatures[math::lower(local_of(a), local_of(b))]};
  }

  TracedPass program_of(const Symbols& results, const std::vector<SummedPair>& pairs) const {
    std::vector<expression::Node> nodes(results.size());
    std::ranges::transform(results, nodes.begin(), &Symbol::node);
    std::vector<int> varying = graph_.inputs_of(nodes);
    std::erase_if(varying, std::not_fn(input::varies_by_event));
    TableWriter tables;
    const PassProgram program{.set = {},
                              .events = write_row_program(results, varying, tables),
                              .pairs = tables.add(pairs),
                              .pair_count = static_cast<int>(pairs.size())};
    return {share_layout(layout_, tables.take()), program};
  }

  const Layout& layout_;
  expression::Graph graph_;
  std::vector<Traced> constants_;
  std::vector<TracedComponent> components_;
};

template <int D = 1>
void trace_in_columns(PassTracer& tracer, const Layout& layout, Order order) {
  if (layout.columns == D)
    return layout.errors ? tracer.trace_shapes<D, true>(order) : tracer.trace_shapes<D, false>(order);
  if constexpr (D < kMostTracedColumns) trace_in_columns<D + 1>(tracer, layout, order);
}

}  // namespace

std::optional<TracedPass> trace_pass(const Layout& layout, Order order) {
  if (layout.columns > kMostTracedColumns) return std::nullopt;
  PassTracer tracer(layout);
  trace_in_columns(tracer, layout, order);
  return tracer.write(order);
}

}  // namespace bellfit::model
