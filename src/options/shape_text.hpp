#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/catalogue.hpp"

namespace bellfit::options {

/// From texts such as "plummer(a=1)=r/(1+(r/a)^2)^2". Throws InputError.
std::vector<model::SharedShape> parse_shapes(std::span<const std::string> texts,
                                             std::vector<Template> templates);

/// The option that makes one of those.
inline std::string_view option_of(const model::ShapeInfo& shape) {
  return shape.is_users ? "--shape" : "--template";
}

}  // namespace bellfit::options
