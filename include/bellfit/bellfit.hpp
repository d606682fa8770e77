#pragma once

// All of the public API. Start with Likelihood for events in memory, and with commands.hpp for files.

#include "bellfit/arrow.hpp"
#include "bellfit/commands.hpp"
#include "bellfit/device.hpp"
#include "bellfit/errors.hpp"
#include "bellfit/images.hpp"
#include "bellfit/likelihood.hpp"
#include "bellfit/pictures.hpp"
#include "bellfit/selection.hpp"
#include "bellfit/shapes.hpp"
#include "bellfit/simulation.hpp"
#include "bellfit/sources.hpp"
