#pragma once

#include <stdexcept>

namespace bellfit {

/// Base of everything that the library throws. The message names the cause and the way out.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The options or the data are wrong. The command line exits with status 2.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A wrong expression. The message has three lines: the cause, the expression, and a mark under the place.
class ExpressionError : public InputError {
 public:
  using InputError::InputError;
};

/// The input was fine but the run failed, for instance on a full disk. Exit status 1.
class RunError : public Error {
 public:
  using Error::Error;
};

/// A GPU is missing, out of memory or has failed.
class DeviceError : public RunError {
 public:
  using RunError::RunError;
};

/// Whoever read the output has gone away, as `head` does. Not worth a message.
class OutputClosed : public RunError {
 public:
  using RunError::RunError;
};

}  // namespace bellfit
