#include "cli/arguments.hpp"

#include <fmt/ranges.h>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "cli/config_file.hpp"
#include "cli/help.hpp"
#include "cli/options.hpp"

namespace bellfit::cli {
namespace {

constexpr const char* kVersion = "bellfit " BELLFIT_VERSION;

using Command = std::function<ExitStatus(const CommandOptions&)>;

ExitStatus exit_status(const FitSummary& summary) { return summary.maxima() > 0 ? kDone : kNoMaximum; }

/// --raw-text is one option, for what is read and what is written.
void share_raw_text(TableDialect& dialect, const CommandOptions& common) {
  dialect.raw_text = common.output.raw_text;
}

Command define_fit(CLI::App& app) {
  const auto command = std::make_shared<FitCommand>();
  Section section(app, "Fitting");
  add_fit_options(section, command->options);
  add_seed_option(section, command->options.search.seed);
  section.text("--members", "FILE", command->members, "DATA's rows with the probability of each component");
  section.text("--sweights", "FILE", command->sweights,
               "DATA's rows with each component's sWeight, for --weights");
  section.whole("--bootstrap", 2, command->options.bootstrap,
                "add NAME_boot_err, _boot_lo and _boot_hi from so many refits");
  Section pictures =
      add_plot_options(app, command->plot, command->picture, "the data, the model and the residuals");
  add_x_label_option(pictures, command->picture);
  add_log_y_option(pictures, command->picture);
  pictures.whole("--bins", 1, command->picture.bins,
                 "of each histogram; by default they resolve the narrowest peak");
  pictures.text("--curves", "FILE", command->curves,
                "what the plot draws, as a table with a row for each bin");
  pictures.text("--report", "FILE.html", command->report,
                "one page for checking many fits, doubtful ones first");
  add_event_options(app, command->data);
  add_model_options(app, command->model);
  return [command](const CommandOptions& common) {
    share_raw_text(command->data.dialect, common);
    return exit_status(run_fit(*command, common));
  };
}

Command define_eval(CLI::App& app) {
  const auto command = std::make_shared<EvalCommand>();
  Section section(app, "Scoring");
  section.text("--params", "TABLE", command->params, "one parameter set in each row")->required();
  section.repeated("--map", "NAME=HEADER", command->map, "take a parameter from a column of another name");
  section.flag("--gradient", command->options.gradient, "add d_NAME for each parameter that TABLE gives");
  add_precision_option(section, command->options.precision);
  add_event_options(app, command->data);
  add_model_options(app, command->model);
  return [command](const CommandOptions& common) {
    share_raw_text(command->data.dialect, common);
    run_eval(*command, common);
    return kDone;
  };
}

Command define_scan(CLI::App& app) {
  const auto command = std::make_shared<ScanCommand>();
  Section section(app, "Scanning");
  section
      .repeated("--grid", "NAME=LO:HI:COUNT", command->options.grid,
                "an axis with both ends; the last varies fastest")
      ->required();
  section.whole("--top", 1, command->options.top, "print only the best N points, best first");
  section.flag("--profile", command->options.profile, "refit the other parameters at each point");
  Section pictures = add_plot_options(app, command->plot, command->picture, "a curve, or contours");
  add_x_label_option(pictures, command->picture);
  add_precision_option(section, command->options.precision);
  add_starts_option(section, command->options.search);
  add_seed_option(section, command->options.search.seed);
  add_event_options(app, command->data);
  add_model_options(app, command->model);
  return [command](const CommandOptions& common) {
    share_raw_text(command->data.dialect, common);
    run_scan(*command, common);
    return kDone;
  };
}

Command define_search(CLI::App& app) {
  const auto command = std::make_shared<SearchCommand>();
  SearchOptions& options = command->options;
  Section section(app, "Searching");
  section
      .text("--signal", "LABEL", options.signal, "the component to look for, or a --parameter that scales it")
      ->required();
  section.repeated("--grid", "NAME=LO:HI:COUNT", options.grid,
                   "where to look, such as the signal's mean; the last varies fastest");
  section.number("--level", "P", "of the upper limits; 0.95 by default",
                 [&options](double level) { options.level = level; });
  section.whole("--toys", 1, options.toys,
                "take p-values and limits from so many toys each, and add p_global");
  Section pictures = add_plot_options(app, command->plot, command->picture,
                                      "the limit over its bands, and the local p-value");
  add_x_label_option(pictures, command->picture);
  add_log_y_option(pictures, command->picture);
  add_starts_option(section, options.search);
  add_seed_option(section, options.search.seed);
  add_event_options(app, command->data);
  add_model_options(app, command->model);
  return [command](const CommandOptions& common) {
    share_raw_text(command->data.dialect, common);
    return exit_status(run_search(*command, common));
  };
}

Command define_simulate(CLI::App& app) {
  const auto command = std::make_shared<SimulateCommand>();
  add_simulation_options(app, *command);
  return [command](const CommandOptions& common) {
    share_raw_text(command->dialect, common);
    run_simulate(*command, common);
    return kDone;
  };
}

Command define_toys(CLI::App& app) {
  const auto command = std::make_shared<ToysCommand>();
  command->simulation.options.sets = 1000;
  add_simulation_options(app, command->simulation);
  Section section(app, "Fitting");
  section.text("--true-model", "SUM", command->simulation.options.true_model,
               "draw from this one, which --true then describes, and fit --model");
  add_fit_options(section, command->options);
  section.flag("--summary", command->summary, "one row for each parameter, in place of one for each set");
  add_plot_options(app, command->plot, command->picture, "each parameter's pulls");
  return [command](const CommandOptions& common) {
    share_raw_text(command->simulation.dialect, common);
    command->options.search.seed = command->simulation.options.seed;
    return exit_status(run_toys(*command, common));
  };
}

Command define_command(std::string_view name, CLI::App& app) {
  if (name == "fit") return define_fit(app);
  if (name == "eval") return define_eval(app);
  if (name == "scan") return define_scan(app);
  if (name == "search") return define_search(app);
  if (name == "simulate") return define_simulate(app);
  if (name == "toys") return define_toys(app);
  return [run = name == "shapes" ? run_shapes : run_devices](const CommandOptions& common) {
    run(common);
    return kDone;
  };
}

const CommandHelp* find_command(std::string_view name) {
  const auto* found = std::ranges::find(kCommandHelp, name, &CommandHelp::name);
  return found == kCommandHelp.end() ? nullptr : found;
}

/// Takes the options at the top of the file and those under [COMMAND], which win.
class ConfigOfCommand : public CLI::ConfigTOML {
 public:
  explicit ConfigOfCommand(std::string_view command) : command_(command) {}

  std::vector<CLI::ConfigItem> from_config(std::istream& input) const override {
    std::map<std::string, std::vector<std::string>> values;
    const std::vector<Setting> settings = read_config(std::string(std::istreambuf_iterator<char>(input), {}));
    for (const bool from_section : {false, true}) {
      for (const Setting& setting : settings) {
        if (const auto name = option_name(setting.path, from_section)) values[*name] = setting.values;
      }
    }
    std::vector<CLI::ConfigItem> items;
    for (const auto& [name, inputs] : values) {
      if (inputs.empty()) continue;
      items.emplace_back().name = name;
      items.back().inputs = inputs;
    }
    return items;
  }

 private:
  /// Nothing for a key that stands elsewhere. [default] is another name for the top.
  std::optional<std::string> option_name(std::span<const std::string> path, bool from_section) const {
    const bool is_in_section = path.size() > 1 && find_command(path[0]) != nullptr;
    if (is_in_section != from_section || (is_in_section && path[0] != command_)) return std::nullopt;
    if (is_in_section || (path.size() > 1 && CLI::detail::to_lower(path[0]) == "default"))
      path = path.subspan(1);
    std::string name = fmt::format("{}", fmt::join(path, "."));
    std::ranges::replace(name, '_', '-');
    return name;
  }

  std::string command_;
};

std::string overview() {
  std::string commands;
  std::string examples;
  for (const CommandHelp& help : kCommandHelp) {
    commands += fmt::format("  {:<10}{}\n", help.name, help.purpose);
    examples += help.examples;
  }
  return fmt::format(
      "Likelihoods and fits in bulk, on GPUs and the CPU.\nUsage: bellfit COMMAND [OPTIONS]\n\n"
      "Commands:\n{}\nExamples:\n{}\n'bellfit COMMAND --help' lists a command's options, and --version gives "
      "the version.\n{}",
      commands, examples, kExitStatusHelp);
}

std::string text_without_command(std::span<const std::string> arguments) {
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "--help" || first == "-h" || first == "help") return overview();
  if (first == "--version") return fmt::format("{}\n", kVersion);
  throw InputError(fmt::format(
      "{}; use fit, eval, scan, search, simulate, toys, shapes or devices. 'bellfit --help' has examples",
      first.empty() ? "a command is needed" : fmt::format("'{}' is no command", first)));
}

void parse_options(const CommandHelp& help, std::vector<std::string> arguments, Invocation& invocation) {
  CLI::App app(std::string(help.purpose), fmt::format("bellfit {}", help.name));
  app.get_formatter()->column_width(32);
  app.footer(fmt::format("Examples:\n{}\n{}", help.examples, kExitStatusHelp));
  app.set_help_flag("-h,--help", "print this help")->group("");
  invocation.command = define_command(help.name, app);
  add_common_options(app, invocation);
  app.set_version_flag("--version", kVersion)->group("");
  const CLI::Option* config =
      app.set_config("--config", "", "further options, from TOML")->type_name("FILE")->group("Everywhere");
  app.config_formatter(std::make_shared<ConfigOfCommand>(help.name));
  app.allow_config_extras(CLI::config_extras_mode::error);
  try {
    std::ranges::reverse(arguments);  // as CLI11 takes them
    app.parse(arguments);
    invocation.common.protected_files = config->results();
  } catch (const CLI::CallForHelp&) {
    invocation.text = app.help();
  } catch (const CLI::CallForVersion&) {
    invocation.text = fmt::format("{}\n", kVersion);
  } catch (const CLI::ParseError& error) {
    constexpr std::string_view kUnknownKey = "INI was not able to parse ";
    std::string cause = error.what();
    if (cause.starts_with(kUnknownKey)) {
      cause.replace(0, kUnknownKey.size(), "there is no option ");
      if (cause.find('.') != std::string::npos)
        cause += R"(. Write values as on the command line, such as fix = ["sig.n=3"])";
    }
    if (const std::size_t at = cause.find(": At Most 1 required"); at != std::string::npos)
      cause = cause.substr(0, at) + " takes one value, and may be given only once";
    const bool is_in_file = dynamic_cast<const CLI::ConfigError*>(&error) != nullptr;
    throw InputError(fmt::format("{}{}. '{} --help' lists the options", is_in_file ? "--config: " : "", cause,
                                 app.get_name()));
  }
}

}  // namespace

Invocation parse_arguments(std::vector<std::string> arguments) {
  Invocation invocation;
  invocation.common.run.device = "auto";
  // Options may come before the command.
  const bool starts_with_option = !arguments.empty() && arguments.front().starts_with('-');
  const auto name = starts_with_option ? std::ranges::find_if(arguments, find_command) : arguments.begin();
  const CommandHelp* help = name == arguments.end() ? nullptr : find_command(*name);
  if (help == nullptr) {
    invocation.text = text_without_command(arguments);
    return invocation;
  }
  arguments.erase(name);
  parse_options(*help, std::move(arguments), invocation);
  return invocation;
}

}  // namespace bellfit::cli
