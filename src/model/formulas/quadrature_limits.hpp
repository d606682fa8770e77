#pragma once

// The numbers that the integrator and its generated form share, so that both choose the same panels.

namespace bellfit::model::quadrature {

/// Of the panels' summed doubt, relative to the mass.
inline constexpr double kTolerance = 5e-10;
/// The blur of a place, relative to its size and the axis's length; see Breaks::blur.
inline constexpr double kRounding = 4e-15;
/// Breaks that are closer than so many blurs become one.
inline constexpr double kApart = 8;
/// How far the outermost nodes keep inside at most, as a share of the panel.
inline constexpr double kMostInset = 1e-4;
/// How far an exponent may lie above the level before that is raised.
inline constexpr double kHeadroom = 30;
/// How far below the level an exponent counts, and how far above. Products of the powers then stay normal
/// numbers.
inline constexpr double kDeepest = 700;
inline constexpr double kHighest = kDeepest / 2;
/// A smaller relative change of the density across a joint is a kink, and no step.
inline constexpr double kLeastStep = 1e-5;

}  // namespace bellfit::model::quadrature
