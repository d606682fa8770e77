#pragma once

#include <span>
#include <string>
#include <vector>

#include "model/model.hpp"
#include "read/reader.hpp"

namespace bellfit::commands {

/// Which columns of TABLE give the model's free parameters.
struct ParameterColumns {
  std::vector<std::size_t> columns;  ///< one for each free parameter that is no guest
  std::vector<std::string> names;  ///< of the parameter that each gives, which may be one that is tied to it
};

/// The header that each visible parameter is looked up by, given options of the form "NAME=HEADER".
std::vector<std::string> parameter_headers(const model::Model& model, std::span<const std::string> map);

/// --separator, --decimal and --no-header are meant for DATA, while a table of parameters is often the plain
/// CSV that `fit` wrote. So they apply to it only if it is a file that shows none of the headers without
/// them.
TableDialect dialect_of_parameters(const std::string& path, const TableDialect& given,
                                   const std::vector<std::string>& headers);

/// Notes the columns that are overruled, and those that are neither parameters nor `keys`. Throws InputError
/// if a free parameter has no column.
ParameterColumns find_parameter_columns(const model::Model& model, std::span<const std::string> headers,
                                        const table::Reader& reader, std::span<const std::size_t> keys,
                                        const Observer& observer);

/// Whether a column of a table is, by its name, a parameter of any model. A fit's keys are none, nor is a
/// derived quantity such as sigma_eff, which lacks its shape's other parameters.
bool holds_a_parameter(std::span<const std::string> names, std::size_t column);

}  // namespace bellfit::commands
