#pragma once

#include "inference/joint/joint_batch.hpp"
#include "inference/run/matrix.hpp"

namespace bellfit::inference {

/// The joint log L is the sum of the samples', in which only the lead has the shared constraints.
class JointScorer {
 public:
  /// The scores of a batch.
  class Scores {
   public:
    std::vector<double> own;    ///< by row, without constraints
    std::vector<double> joint;  ///< by fit

    /// A row's term of the joint derivatives, by the places among its kind's free parameters.
    double gradient(std::int64_t row, int a) const { return cell(row, 1 + a); }
    double hessian(std::int64_t row, int a, int b) const {
      return cell(row, 1 + terms_[places_[row].term].free + math::symmetric(a, b));
    }

   private:
    friend JointScorer;
    struct Term {
      Matrix scores;
      int free;
    };
    struct Place {
      int term;
      std::int64_t row;
    };
    double cell(std::int64_t row, int column) const {
      return terms_[places_[row].term].scores[column][places_[row].row];
    }

    std::vector<Term> terms_;
    std::vector<Place> places_;
  };

  /// The model must outlive the scorer.
  explicit JointScorer(const model::JointModel& joint);

  /// `values[first_column + p]` holds parameter p of each row, of which only the free ones are read.
  /// Derivatives are taken up to `order`.
  Scores score(engine::Backend& backend, const JointBatch& batch, const Matrix& values, int first_column,
               Precision precision = Precision::kDouble, int order = 0) const;

 private:
  /// A kind's layout with fewer and fewer of its constraints.
  struct Layouts {
    engine::SharedLayout of_lead;
    engine::SharedLayout of_companion;
    engine::SharedLayout bare;
  };

  const model::JointModel& joint_;
  std::vector<Layouts> layouts_;
};

/// A value that a parameter may take where it has no effect.
double stand_in_for(const model::Model& model, int parameter);

}  // namespace bellfit::inference
