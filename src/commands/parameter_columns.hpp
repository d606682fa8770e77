#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/model.hpp"
#include "table/reader.hpp"

namespace bellfit::commands {

/// Which columns of TABLE give the model's free parameters.
struct ParameterColumns {
  std::vector<std::size_t> columns;  ///< one for each free parameter
  std::vector<std::string> names;  ///< of the parameter that each gives, which may be one that is tied to it
};

/// The header that each visible parameter is looked up by, given options of the form "NAME=HEADER".
std::vector<std::string> parameter_headers(const model::Model& model, std::span<const std::string> map);

/// Notes the columns that are overruled, and those that are neither parameters nor `keys`. Throws InputError
/// if a free parameter has no column.
ParameterColumns find_parameter_columns(const model::Model& model, std::span<const std::string> headers,
                                        const table::Reader& reader, std::span<const std::size_t> keys,
                                        const Observer& observer);

}  // namespace bellfit::commands
