#pragma once

#include <algorithm>
#include <utility>

#include "engine/backend.hpp"
#include "inference/run/group_view.hpp"
#include "inference/run/matrix.hpp"

namespace bellfit::inference {

/// A copy in host memory of consecutive groups that only a back end holds.
class DownloadedEvents {
 public:
  /// `starts` are those of the groups and the end of the last.
  DownloadedEvents(engine::Backend& backend, const model::Layout& layout,
                   std::span<const std::int64_t> starts)
      : DownloadedEvents(backend, layout, {starts.front(), starts.back() - starts.front()},
                         {starts.begin(), starts.end()}) {}
  /// One group, or an even sample of `most` of its events.
  DownloadedEvents(engine::Backend& backend, const model::Layout& layout, engine::Range events,
                   std::int64_t most)
      : DownloadedEvents(backend, layout, events,
                         std::vector<std::int64_t>{0, std::min(events.count, most)}) {}

  GroupView group(std::int64_t number) const {
    const auto rows_of = [&](std::int64_t column) {
      return events_[column].subspan(starts_[number] - starts_.front(),
                                     starts_[number + 1] - starts_[number]);
    };
    const std::int64_t end = events_.columns() - (has_weights_ ? 1 : 0);
    GroupView view;
    for (int column = 0; column < end; ++column) {
      (column < columns_            ? view.values
       : column < end - covariates_ ? view.covariances
       : are_bins_                  ? view.bins
                                    : view.covariates)
          .push_back(rows_of(column));
    }
    if (has_weights_) view.weights = rows_of(end);
    return view;
  }
  /// The columns of Backend::download.
  Matrix take() && { return std::move(events_); }

 private:
  DownloadedEvents(engine::Backend& backend, const model::Layout& layout, engine::Range events,
                   std::vector<std::int64_t> starts)
      : columns_(layout.columns),
        covariates_(layout.covariates),
        has_weights_(layout.weighting != Weighting::kNone),
        are_bins_(layout.is_binned()),
        starts_(std::move(starts)),
        events_(engine::downloaded_columns(layout), starts_.back() - starts_.front()) {
    backend.download(events, events_.rows(), events_.data());
  }

  int columns_;
  int covariates_;
  bool has_weights_;
  bool are_bins_;
  std::vector<std::int64_t> starts_;
  Matrix events_;
};

}  // namespace bellfit::inference
