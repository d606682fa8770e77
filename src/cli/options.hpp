#pragma once

// The options that commands share. They are defined here, and not in a source file of their own, because each
// file that includes CLI11 takes long to compile.

#include <fmt/format.h>

#include <CLI/App.hpp>
#include <charconv>
#include <cmath>
#include <limits>

#include "bellfit/errors.hpp"
#include "cli/arguments.hpp"

namespace bellfit::cli {

/// Decimal digits, or a form such as 1e6 where a double holds it exactly.
inline std::optional<std::uint64_t> to_whole_number(std::string_view text) {
  const auto read = [&](auto& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size();
  };
  if (std::uint64_t whole = 0; read(whole)) return whole;
  double real = 0;
  if (read(real) && real >= 0 && real <= 0x1p53 && real == std::floor(real))
    return static_cast<std::uint64_t>(real);
  return std::nullopt;
}

/// Adds options under one heading of the help.
class Section {
 public:
  Section(CLI::App& app, std::string heading) : app_(app), heading_(std::move(heading)) {}

  void flag(const std::string& name, bool& target, const std::string& help) {
    app_.add_flag(name, target, help)->group(heading_);
  }

  CLI::Option* value(const std::string& name, const std::string& form, const std::string& help,
                     const std::function<void(const std::string&)>& take) {
    return app_.add_option_function<std::string>(name, take, help)->type_name(form)->group(heading_);
  }

  CLI::Option* text(const std::string& name, const std::string& form, std::string& target,
                    const std::string& help) {
    return value(name, form, help, [&target](const std::string& text) { target = text; });
  }

  void number(const std::string& name, const std::string& form, const std::string& help,
              const std::function<void(double)>& take) {
    value(name, form, help, [=](const std::string& text) {
      double number = 0;
      if (!CLI::detail::lexical_cast(text, number))
        throw InputError(fmt::format("{} {}: expected a number, such as 0.9", name, text));
      take(number);
    });
  }

  /// Takes one value each time, so that it never swallows DATA.
  CLI::Option* repeated(const std::string& name, const std::string& form, std::vector<std::string>& target,
                        const std::string& help) {
    return app_.add_option(name, target, help)->allow_extra_args(false)->option_text(form)->group(heading_);
  }

  CLI::Option* list(const std::string& name, const std::string& form, std::vector<std::string>& target,
                    const std::string& help) {
    return repeated(name, form, target, help)->delimiter(',');
  }

  template <typename Whole>
  void whole(const std::string& name, std::uint64_t least, const std::string& help,
             const std::function<void(Whole)>& take) {
    value(name, "N", help, [=](const std::string& text) {
      const auto number = to_whole_number(text);
      constexpr std::uint64_t kMost = std::numeric_limits<Whole>::max();
      if (!number || *number < least || *number > kMost) {
        throw InputError(
            fmt::format("{} {}: expected a whole number from {} to {}", name, text, least, kMost));
      }
      take(static_cast<Whole>(*number));
    });
  }

  template <typename Whole>
  void whole(const std::string& name, std::uint64_t least, Whole& target, const std::string& help) {
    whole<Whole>(name, least, help, [&target](Whole number) { target = number; });
  }

  template <typename Value, typename Target>
  void choice(const std::string& name, const std::string& form, const std::map<std::string, Value>& choices,
              Target& target, const std::string& help) {
    value(name, form, help, [=, &target](const std::string& text) {
      if (!choices.contains(text)) throw InputError(fmt::format("{} {}: expected {}", name, text, form));
      target = choices.at(text);
    });
  }

 private:
  CLI::App& app_;
  std::string heading_;
};

inline void add_dialect_options(CLI::App& app, TableDialect& dialect) {
  Section section(app, "Reading tables");
  section.value(
      "--separator", "CHAR", "between cells: a character, tab or space", [&dialect](const std::string& text) {
        const std::map<std::string, char> named{
            {"tab", '\t'}, {"\\t", '\t'}, {"space", ' '}, {"comma", ','}, {"semicolon", ';'}};
        if (text.size() != 1 && !named.contains(text)) {
          throw InputError(fmt::format("--separator {}: expected one character, tab or space", text));
        }
        dialect.separator = text.size() == 1 ? text.front() : named.at(text);
      });
  section.choice<char>("--decimal", ".|,", {{".", '.'}, {"point", '.'}, {",", ','}, {"comma", ','}},
                       dialect.decimal, "the decimal mark");
  app.add_flag_callback(
         "--no-header", [&dialect] { dialect.header = false; },
         "the first row is data; the columns are @1, @2, ...")
      ->group("Reading tables");
  section.repeated("--missing", "TEXT", dialect.missing,
                   "a further spelling of a missing cell, such as -999");
  section.text("--table", "NAME", dialect.table,
               "which of a file's tables, trees or sheets, by name or by number from 1");
}

inline void add_event_options(CLI::App& app, EventSelection& data) {
  app.add_option_function<std::vector<std::string>>(
         "DATA",
         [&data](const std::vector<std::string>& paths) {
           data.path = paths.front();
           data.further_paths.assign(paths.begin() + 1, paths.end());
         },
         "tables of events, read as one; the column @file names each row's. They may be .gz, or - for "
         "standard "
         "input")
      ->required()
      ->type_name("");
  Section section(app, "Choosing the events");
  section.list("-c,--columns", "X,Y", data.columns,
               "1 to 8 observed columns: NAME, NAME=Header text or NAME=@3");
  section.repeated("--define", "NAME=EXPR", data.define, "a new column, such as 'r=hypot(x,y)'");
  section.repeated("--where", "EXPR", data.where,
                   "keep the rows where it holds, such as 'a<1.4 && abs(b)<2'");
  section.repeated("--window", "X=LO:HI", data.windows,
                   "use only these events, and normalise the model there");
  section.repeated("--exclude", "X=LO:HI", data.exclude,
                   "cut this range out of the window, as between sidebands");
  section.list("--group-by", "A,B", data.group_by, "one data set for each distinct key");
  section.repeated("--bin-by", "A=0,5,10", data.bin_by, "one data set for each bin");
  section.text("--split-by", "COLUMN", data.split_by,
               "each key is a sample, and a group's samples are fitted together");
  section.list("--optional", "X", data.optional,
               "keep the rows that lack this observed column, and integrate over it");
  section.text("--counts", "COLUMN", data.counts, "how many events each row stands for");
  section.text("--weights", "COLUMN", data.weights, "event weights of either sign");
  section.list("--errors", "EX,EY", data.errors,
               "each event's measurement errors; for some columns only, X=EX");
  section.list("--correlations", "R", data.correlations, "of those errors: (1,2), (1,3), ... (2,3), ...");
  Section bins(app, "Bins");
  bins.repeated("--edges", "X=LO,HI", data.edges,
                "a row is a bin of X between those two columns, with its --counts");
  bins.repeated("--bin-width", "[X=]W", data.bin_width,
                "a row is a bin of that width about X, or about every column");
  bins.text("--variances", "COLUMN", data.variances,
            "of the contents of a histogram that is given with --weights");
  bins.repeated("--binned", "[X=]N", data.binned, "put the events into N equal bins of the window first");
  add_dialect_options(app, data.dialect);
}

inline void add_model_options(CLI::App& app, ModelOptions& model) {
  Section section(app, "The model");
  section.text("--model", "SUM", model.model,
               "of [label:]SHAPE, SHAPE(x)*SHAPE(y), conv(A,B), shift(A) or (SUM); also 3gauss, 1..4gauss. "
               "See 'bellfit shapes'");
  section.repeated("--shape", "NAME(A=1)=EXPR", model.shape,
                   "your own shape, with its parameters' starts: 'king(a=1)=r/(1+(r/a)^2)'");
  section.repeated("--template", "NAME=FILE", model.template_files,
                   "a shape from a histogram, with the columns lo, hi, count, and any keys");
  section.flag("--extended", model.extended, "yields in place of fractions");
  section.text("--covariance", "FORM", model.covariance, "full, diag, spherical or tied");
  section.repeated("--parameter", "NAME=START", model.parameter, "a further free parameter, for ties to use");
  section.repeated("--tie", "NAME=EXPR", model.tie,
                   "NAME is that function of other parameters, and of columns that are not observed");
  section.repeated("--fix", "NAME=V", model.fix, "hold a parameter. Here and below, * in NAME is any text");
  section.repeated("--start", "NAME=V", model.start, "a starting value; never required");
  section.repeated("--limit", "NAME=LO:HI", model.limit, "bounds; an end may be empty");
  section.repeated("--constrain", "NAME=MEAN:SD", model.constrain,
                   "a Gaussian constraint. @FIT.csv gives V or MEAN:SD from an earlier fit");
  section.repeated("--share", "NAME", model.share,
                   "one value for all samples of --split-by. In any option, NAME[key] is one sample's");
  section.text("--efficiency", "LABEL", model.efficiency,
               "add LABEL.efficiency and LABEL.total from two samples, one keyed 1, true or pass");
}

inline void add_precision_option(Section& section, Precision& precision) {
  section.choice<Precision>("--precision", "double|single",
                            {{"double", Precision::kDouble}, {"single", Precision::kSingle}}, precision,
                            "single is faster, and right to 1e-6");
}

inline void add_starts_option(Section& section, StartOptions& search) {
  section.whole("--starts", 1, search.starts,
                "climb from at most so many starts; by default a search chooses");
}

inline void add_seed_option(Section& section, std::uint64_t& seed) {
  section.whole("--seed", 0, seed, "of the random numbers; 0 by default");
}

inline Section add_plot_options(CLI::App& app, std::string& path, PlotOptions& picture,
                                const std::string& help) {
  Section section(app, "Pictures");
  section.text("--plot", "FILE.svg", path, help);
  section.text("--title", "TEXT", picture.title, "above it");
  return section;
}

inline void add_x_label_option(Section& section, PlotOptions& picture) {
  section.text("--x-label", "TEXT", picture.x_label, "in place of the name of its first axis");
}

inline void add_log_y_option(Section& section, PlotOptions& picture) {
  section.flag("--log-y", picture.log_y, "a logarithmic scale");
}

inline void add_fit_options(Section& section, FitOptions& fit) {
  section.repeated("--derive", "NAME=EXPR", fit.derive,
                   "add a function of the parameters, with its error; it may use yield_in(LABEL,X,LO,HI)");
  section.flag("--intervals", fit.intervals, "add NAME_lo and NAME_hi from the profile likelihood");
  section.number("--level", "P", "of the intervals, such as 0.9; one sigma by default",
                 [&fit](double level) { fit.level = level; });
  section.text("--significance", "LABEL", fit.significance,
               "add the local significance of a component; negative for a deficit");
  section.flag("--gof", fit.gof, "add chi2, ndf and p_value");
  section.flag("--covariances", fit.covariances, "add cov_A__B for each pair of free parameters");
  add_starts_option(section, fit.search);
}

inline void add_simulation_options(CLI::App& app, SimulateCommand& command) {
  SimulationOptions& options = command.options;
  Section section(app, "Drawing the events");
  section.list("-c,--columns", "X,Y", options.columns, "the names of 1 to 8 columns")->required();
  section.repeated("--window", "X=LO:HI", command.windows, "draw only inside it");
  section.repeated("--exclude", "X=LO:HI", command.exclude, "draw nothing inside it");
  section.repeated("--binned", "[X=]N", command.binned, "draw histograms with N equal bins of the window");
  section.text("--split-by", "COLUMN=A,B", command.split_by,
               "samples with these keys, or 1..N; by default those that the true values name");
  section.repeated("--true", "NAME=V", options.truth, "a true value; that of NAME[key] is one sample's");
  section.text("--true-from", "FILE", command.true_from,
               "true values from fit's table: one row, or one for each sample");
  section.whole<std::int64_t>("--events", 0,
                              "the size of a set or sample; with --extended, the yields give it",
                              [&options](std::int64_t events) { options.events = events; });
  section.whole("--sets", 1, options.sets, fmt::format("how many sets; {} by default", options.sets));
  add_seed_option(section, options.seed);
  section.text("--errors-from", "FILE", command.errors_from,
               "give each event the errors and covariates of a random row of this table");
  section.list("--errors", "EX,EY", command.errors, "its columns of errors");
  section.list("--correlations", "R", command.correlations, "its columns of their correlations");
  add_dialect_options(app, command.dialect);
  add_model_options(app, options.model);
}

inline void add_common_options(CLI::App& app, Invocation& invocation) {
  CommandOptions& common = invocation.common;
  Section section(app, "Everywhere");
  section.text("-o,--output", "FILE", common.output.path,
               "appears whole or not at all, packed if it ends in .gz, Parquet if in .parquet; standard "
               "output by default");
  section.choice<Format>("--format", "csv|table|json",
                         {{"csv", Format::kCsv}, {"table", Format::kTable}, {"json", Format::kJson}},
                         common.output.format, "csv by default; table on a terminal");
  section.flag("--raw-text", common.output.raw_text, "do not guard text cells against being run as formulas");
  section.text("--device", "LIST", common.run.device,
               "auto (the default), cpu, cuda, or GPUs as in cuda:0,cuda:1");
  section.whole("--threads", 1, common.run.threads, "CPU threads; by default all that the process may use");
  section.flag("-q,--quiet", invocation.quiet, "no notes and no progress bar");
  section.flag("-v,--verbose", invocation.verbose, "the device used and each stage's time");
}

}  // namespace bellfit::cli
