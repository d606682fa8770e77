// A cluster of threads, so that the exchange between ranks is also tested under the sanitisers and on a GPU.

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "bellfit/bellfit.hpp"
#include "support/checks.hpp"
#include "support/devices.hpp"

namespace bellfit::test {
namespace {

struct Post {
  std::mutex mutex;
  std::condition_variable arrived;
  std::map<std::pair<int, int>, std::deque<std::vector<std::byte>>> boxes;  ///< by sender and receiver
  std::size_t bytes_for_rank_0 = 0;
};

class ThreadRank final : public Cluster {
 public:
  ThreadRank(Post& post, int rank) : post_(post), rank_(rank) {}

  int size() const override { return 3; }
  int rank_on_node() const override { return rank_; }
  void send(int rank, std::span<const std::byte> bytes) override {
    const std::lock_guard lock(post_.mutex);
    post_.boxes[{rank_, rank}].emplace_back(bytes.begin(), bytes.end());
    if (rank == 0) post_.bytes_for_rank_0 += bytes.size();
    post_.arrived.notify_all();
  }
  void receive(int rank, std::span<std::byte> bytes) override {
    std::unique_lock lock(post_.mutex);
    auto& box = post_.boxes[{rank, rank_}];
    post_.arrived.wait(lock, [&] { return !box.empty(); });
    REQUIRE(box.front().size() == bytes.size());
    std::ranges::copy(box.front(), bytes.begin());
    box.pop_front();
  }

 private:
  Post& post_;
  int rank_;
};

DEVICE_TEST_CASE("cluster: three ranks give the bytes of one") {
  SimulationOptions study;
  study.columns = {"x"};
  study.window = {{-5, 5}};
  study.model.model = "gauss+flat";
  study.truth = {"gauss.mean_x=0", "gauss.sigma_x=0.5", "gauss.fraction=0.6"};
  study.events = 100;
  study.sets = device.is_cuda() ? 100'000 : 3000;  // Enough that the other ranks get some on a busy machine.
  FitOptions fit;
  fit.gof = true;
  RunOptions run;
  run.device = device.name();
  run.threads = 1;
  Results alone;
  toys(study, fit, run, &alone);

  Post post;
  ThreadRank ranks[]{{post, 0}, {post, 1}, {post, 2}};
  Results shared;
  {
    const std::jthread second([&] { serve(ranks[1]); });
    const std::jthread third([&] { serve(ranks[2]); });
    run.cluster = ranks;
    CHECK_NOTHROW(toys(study, fit, run, &shared));
    dismiss(ranks[0]);
  }
  CHECK(post.bytes_for_rank_0 > 1000);
  const auto numbers = [](std::span<const double> column) {
    return std::vector(column.begin(), column.end());
  };
  for (const std::string& name : alone.names()) {
    CHECK(same_bytes(numbers(shared.numbers(name)), numbers(alone.numbers(name))));
  }
}

}  // namespace
}  // namespace bellfit::test
